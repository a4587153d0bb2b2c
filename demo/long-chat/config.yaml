startPort: 5803
models:
  coder-9b:
    aliases: [coder]
    cmd: |
      /opt/llama.cpp/bin/llama-server --port ${PORT}
      -m models/qwen3.5-9b-q6_k.gguf
      -c 131072 -ngl 99 --parallel 1 --jinja --reasoning off
