models:
  a:
    cmd: sh -c "cd /x && env B=1 llama-server -c 1 --port ${PORT} 2>&1"
  b:
    cmd: "docker run -it -p ${PORT}:80 -v /a:/models --mount src=v,dst=/m -e A --gpus device=0 llama.cpp -c 8 -ngl 9"
matrix:
  vars: {v: a}
  sets:
    s: (v | b) & +t
    t: a & b
peers: {p: {proxy: "http://p:1", models: [m]}}
selectors: {s: {strategy: spillover, targets: [a, b, p/m]}}
profiles: {p: {pins: {x: s}}}
