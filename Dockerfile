# docker build --target worker --tag patentstream-worker:0.1.0 .
# docker build --target triton --tag patentstream-triton:0.1.0 .
#
# Both run as any user but root, on a read-only root file system with a writable /tmp.
# Both hold the compiled kernels. Numba keys its cache by the processor's name and features, so these
# are fixed, and every host with AVX2 finds the kernels there.
# The version of Python is also in .python-version, and that of NVIDIA's in scripts/lock.py.

FROM python:3.14.8-slim-bookworm AS python-base


FROM python-base AS wheel
COPY docker/build.lock /build/
RUN --mount=type=cache,target=/root/.cache/pip \
    python3 -m venv --without-pip /build/tools \
    && python3 -m pip --python /build/tools install --require-hashes --only-binary :all: \
        --no-deps --requirement /build/build.lock
WORKDIR /build/source
COPY pyproject.toml README.md ./
COPY examples examples
COPY triton_repo triton_repo
COPY models models
COPY workers workers
RUN /build/tools/bin/hatchling build --target wheel --directory /build/wheel


FROM nvcr.io/nvidia/tritonserver:25.12-py3 AS triton
COPY docker/backend.lock docker/triton.lock /build/
# Triton's Python backend is built for NVIDIA's own, older Python. The models run in ours.
RUN --mount=type=cache,target=/root/.cache/pip \
    python3 -m venv --without-pip /opt/patentstream/backend \
    && python3 -m pip --python /opt/patentstream/backend install --require-hashes \
        --only-binary :all: --no-deps --requirement /build/backend.lock
COPY --from=python-base /usr/local /opt/patentstream/python
RUN --mount=type=cache,target=/root/.cache/pip \
    /opt/patentstream/python/bin/python3 -m venv --without-pip /opt/patentstream \
    && python3 -m pip --python /opt/patentstream install --require-hashes --only-binary :all: \
        --no-deps --requirement /build/triton.lock
RUN --mount=from=wheel,source=/build/wheel,target=/build/wheel \
    python3 -m pip --python /opt/patentstream install --no-index --no-deps /build/wheel/*.whl
ENV PATH=/opt/patentstream/bin:$PATH HF_HOME=/opt/patentstream/huggingface
ENV NUMBA_CACHE_DIR=/opt/patentstream/kernels NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=+avx2
RUN python3 -m patentstream_models.compile && chmod -R a=rX /opt/patentstream/kernels
# Fetches the pretrained encoder, checks its checksum, and shows that all four models load.
RUN echo '{"id": "build", "title": "Lithium battery with a solid electrolyte"}' > /build/try.jsonl \
    && patentstream enrich /build/try.jsonl --classifier accurate > /dev/null \
    && chmod -R a+rX /opt/patentstream/huggingface
# COPY keeps the checkout's modes, which a strict umask makes unreadable to the user below.
COPY --chmod=755 docker/serve-models /opt/patentstream/bin/
# torch asks for the user's name, and an arbitrary id has none in /etc/passwd.
ENV HF_HUB_OFFLINE=1 HOME=/tmp USER=patentstream
USER 10001:10001
EXPOSE 8001 8002
ENTRYPOINT ["serve-models"]


# Every command but those that need torch or Triton. Last, so that it is the default target.
FROM python-base AS worker
COPY docker/worker.lock /build/
RUN --mount=type=cache,target=/root/.cache/pip \
    python3 -m venv --without-pip /opt/patentstream \
    && python3 -m pip --python /opt/patentstream install --require-hashes --only-binary :all: \
        --no-deps --requirement /build/worker.lock
RUN --mount=from=wheel,source=/build/wheel,target=/build/wheel \
    python3 -m pip --python /opt/patentstream install --no-index --no-deps /build/wheel/*.whl
# For the dashboard's history. A new Docker volume takes over the owner of its mount point.
RUN install --directory --owner 10001 --group 10001 /var/lib/patentstream
ENV PATH=/opt/patentstream/bin:$PATH
ENV NUMBA_CACHE_DIR=/opt/patentstream/kernels NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=+avx2
RUN python3 -m patentstream_models.compile && chmod -R a=rX /opt/patentstream/kernels
ENV HOME=/tmp USER=patentstream
USER 10001:10001
EXPOSE 8050 9108 9109
ENTRYPOINT ["patentstream"]
CMD ["worker"]
