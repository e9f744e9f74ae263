# From the repository's root: docker build -f deploy/Dockerfile -t driftset:0.3.2 .

FROM python:3.12-slim AS base
ENV PATH=/opt/driftset/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/driftset \
    NUMBA_CPU_FEATURES=""

# The target that any server can run. The entry point picks a higher one where it can.
FROM base AS base-amd64
ENV NUMBA_CPU_NAME=x86-64-v2

FROM base AS base-arm64
ENV NUMBA_CPU_NAME=generic

FROM base-$TARGETARCH AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY worker worker
COPY deploy/image.py /opt/driftset/
RUN python -m venv /opt/driftset \
    && pip install --no-cache-dir --constraint constraints.txt ".[registry]" \
    && python /opt/driftset/image.py --build

FROM base-$TARGETARCH
COPY --from=build /opt/driftset /opt/driftset
COPY --from=build --chown=10001:10001 /var/cache/driftset /var/cache/driftset
USER 10001:10001
EXPOSE 6066 8080
ENTRYPOINT ["python", "/opt/driftset/image.py"]
CMD ["worker"]
