"""The model that Gleanwell runs itself, served as one more OpenAI-compatible endpoint."""
