macros:
  ctx: 4096
  base: >
    llama-server --port ${PORT}
    -c ${ctx} -a "${env.A}" \
x: &x
  cmd: |
    ${base}
    # note
    -m '/models/m.gguf' --temp 0.6
models:
  a: *x
  b:
    <<: [*x]
    macros: {ctx: 1.5e3}
    aliases: [c]
    filters:
      stripParams: a, b.c
      setParams: {t: 1, k.v: [true, ~]}
      setParamsByID: {"${MODEL_ID}:x": {t: 2}}
groups:
  g: {swap: false, exclusive: no, members: [a, b]}
