FROM python:3.15-slim AS build
WORKDIR /source
RUN pip install --no-cache-dir uv
COPY . .
RUN uv venv /opt/firthian \
    && uv pip install --python /opt/firthian --no-cache --compile-bytecode \
        --constraints requirements.lock .

FROM python:3.15-slim
RUN useradd --uid 10001 --user-group --home-dir /data --create-home firthian
COPY --from=build /opt/firthian /opt/firthian
# Everything that is kept goes under /data, since the user cannot write to the installation.
ENV PATH=/opt/firthian/bin:$PATH \
    FIRTHIAN_HOME=/data/home \
    FIRTHIAN_PIPELINES=/data/pipelines \
    NUMBA_CACHE_DIR=/data/kernels
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=2m \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["firthian"]
CMD ["serve", "--host", "0.0.0.0"]
