# Any image with Python 3.14, and its venv module, will do.
ARG BASE_IMAGE=python:3.14-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY sketchcore sketchcore
COPY service service
RUN python3 -m venv /opt/nearbit && /opt/nearbit/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM ${BASE_IMAGE}
RUN useradd --system --uid 10001 --home-dir /data nearbit && install -d -o nearbit /data /var/cache/nearbit
COPY --from=build /opt/nearbit /opt/nearbit
ENV PATH=/opt/nearbit/bin:$PATH \
    NEARBIT_HOST=0.0.0.0 \
    NEARBIT_DATA=/data \
    NEARBIT_LOG_FORMAT=json \
    NUMBA_CACHE_DIR=/var/cache/nearbit
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 7128
# Kernels are compiled for the CPU at the first start, and a large store takes a while to load.
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "-c", \
    "import http.client as h; from nearbit.config import Config; c = h.HTTPConnection('127.0.0.1', Config(host='localhost').port); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["nearbit"]
CMD ["serve"]
