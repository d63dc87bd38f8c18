# Like nvidia/cuda:13.0.2-devel: NVIDIA's own nvcc, under /usr/local/cuda.
FROM debian:12
RUN apt-get update -qq && apt-get install -qq --no-install-recommends python3-venv ca-certificates
RUN python3 -m venv /tmp/get && /tmp/get/bin/pip install --quiet --no-cache-dir --target /tmp/wheels nvidia-cuda-nvcc==13.0.88 \
      nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 \
 && mv /tmp/wheels/nvidia/cu13 /usr/local/cuda && cd /usr/local/cuda && ln -s lib lib64 && ln -s libcudart.so.13 lib/libcudart.so
# The headers of cuBLAS and its kin come with torch's dependencies.
ENV PATH=/usr/local/cuda/bin:$PATH CPATH=/opt/nightwheel/venv/lib/python3.12/site-packages/nvidia/cu13/include
