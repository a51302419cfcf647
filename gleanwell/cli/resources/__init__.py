"""`gleanwell resources`: the files, pages and command output that items depend on."""
