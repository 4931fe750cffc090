version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, intrange, misspell, nilerr, nolintlint, revive, unconvert, usestdlibvars, wastedassign]
  settings:
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: volcano.sh/volcano, desc: only cmd/vc-scheduler may import Volcano itself}
        plugin:
          files: ["${base-path}/plugin/**"]
          deny:
            - {pkg: github.com/gpuqueue/gpuqueue/dispatch, desc: the plugin does not use dispatch}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/standin, desc: it imports dispatch}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/testcluster, desc: it imports dispatch}
        plugin-code:
          files: ["${base-path}/plugin/**", "!$test"]
          deny:
            - {pkg: github.com/gpuqueue/gpuqueue/sim, desc: the plugin cannot tell which host it is in}
            - {pkg: os, desc: the plugin does no I/O}
            - {pkg: net, desc: the plugin does no I/O}
            - {pkg: math/rand, desc: a plan follows from the snapshot alone}
        dispatch:
          files: ["${base-path}/dispatch/**", "${base-path}/cmd/dispatch/**", "!$test"]
          deny:
            - {pkg: github.com/gpuqueue/gpuqueue/plugin, desc: a launcher links no scheduler}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/hooks, desc: it imports the plugin}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/host, desc: it imports the plugin}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/shape, desc: it imports the plugin}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/units, desc: it imports the plugin}
            - {pkg: github.com/gpuqueue/gpuqueue/sim, desc: a launcher links no simulator}
        shared:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/gpuqueue/gpuqueue/sim, desc: shared packages sit below the simulator}
        shared-with-dispatch:
          files: ["${base-path}/internal/**", "!${base-path}/internal/{hooks,host,shape,units}/**", "!$test"]
          deny:
            - {pkg: github.com/gpuqueue/gpuqueue/plugin, desc: dispatch would link the plugin}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/hooks, desc: dispatch would link the plugin}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/host, desc: dispatch would link the plugin}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/shape, desc: dispatch would link the plugin}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/units, desc: dispatch would link the plugin}
        shared-with-plugin:
          files: ["${base-path}/internal/**", "!${base-path}/internal/{standin,testcluster}/**", "!$test"]
          deny:
            - {pkg: github.com/gpuqueue/gpuqueue/dispatch, desc: the plugin would link dispatch}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/standin, desc: the plugin would link dispatch}
            - {pkg: github.com/gpuqueue/gpuqueue/internal/testcluster, desc: the plugin would link dispatch}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/gpuqueue/gpuqueue]
