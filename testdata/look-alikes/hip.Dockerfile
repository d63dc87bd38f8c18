# Debian's ROCm, with what GPAW needs beside it. That project takes its settings from a file of the machine.
FROM debian:13
RUN apt-get update -qq && apt-get install -qq --no-install-recommends hipcc libamdhip64-dev libhipblas-dev libxc-dev libblas-dev
RUN apt-get install -qq --no-install-recommends libmpich-dev mpich
RUN printf '%s\n' "gpu = True" "gpu_target = 'hip-amd'" "libraries += ['blas', 'amdhip64', 'hipblas']" \
      "extra_compile_args += ['-fpermissive']" "gpu_compile_args = ['-O2', '--offload-arch=gfx908', '--offload-arch=gfx90a']" >/etc/gpaw.py
ENV GPAW_CONFIG=/etc/gpaw.py
