# Images with four Pythons, laid out as a manylinux image is, which both sides of a benchmark use.
ARG BASE
FROM $BASE AS pythons
RUN apt-get update -qq \
 && apt-get install -qq --no-install-recommends python3-venv ca-certificates g++ make git ccache cmake ninja-build
COPY any-python.sh portable.sh portable.py /tmp/
RUN for v in 10 11 12 13; do \
      bash /tmp/portable.sh /opt/python/cp3$v-cp3$v python=3.$v pip \
      && /opt/python/cp3$v-cp3$v/bin/python -m pip install --quiet --no-cache-dir build setuptools uv || exit; \
    done \
 && ln -s cp312-cp312 /opt/python/cp39-cp39

# PyPI's CUDA torch for each, and NVIDIA's nvcc. To save 15 GB of disk it has no Triton, and the large libraries,
# which know nothing of Python, are those of the first.
FROM pythons AS torch
RUN uv=/opt/python/cp312-cp312/bin/uv && export UV_NATIVE_TLS=1 \
 && $uv pip install --quiet --python /opt/python/cp312-cp312 --target /tmp/wheels nvidia-cuda-nvcc==13.0.88 \
      nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 \
 && mv /tmp/wheels/nvidia/cu13 /usr/local/cuda && ln -s lib /usr/local/cuda/lib64 \
 && ln -s libcudart.so.13 /usr/local/cuda/lib/libcudart.so \
 && first=/opt/python/cp310-cp310/lib/python3.10/site-packages && echo triton >/tmp/excludes \
 && for v in 10 11 12 13; do \
      $uv pip install --quiet --excludes /tmp/excludes --python /opt/python/cp3$v-cp3$v torch==2.11.0 ninja || exit; \
      $uv cache clean --quiet torch; \
      cd /opt/python/cp3$v-cp3$v/lib/python3.$v/site-packages && sed -i '/^Requires-Dist: triton/d' torch-*/METADATA; \
      for library in torch/lib/libtorch_c*.so; do [ $v = 10 ] || ln -f $first/$library $library || exit; done; \
    done \
 && $uv cache clean --quiet
ENV PATH=/usr/local/cuda/bin:$PATH
