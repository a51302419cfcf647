const domNode = document.getElementById("api");
SwaggerUIBundle({ domNode, url: domNode.dataset.url, validatorUrl: null });
