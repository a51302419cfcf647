FROM python:3.11-slim-bookworm AS build
WORKDIR /source
RUN python -m venv /opt/gleanwell
COPY . .
RUN /opt/gleanwell/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
# llama.cpp's threads need OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home gleanwell \
    && install --directory --owner gleanwell --mode 700 /data /cache
COPY --from=build /opt/gleanwell /opt/gleanwell
ENV PATH=/opt/gleanwell/bin:$PATH GLEANWELL_HOME=/data GLEANWELL_CACHE=/cache PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 8750
CMD ["gleanwell", "serve", "--host", "0.0.0.0"]
