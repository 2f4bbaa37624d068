FROM python:3.14-slim AS build

# pyopal has no wheel for Python 3.14, so pip compiles it. The final image has no compiler.
RUN apt-get update && apt-get install --yes --no-install-recommends g++
COPY . /source
RUN python -m venv /opt/polyloc \
    && /opt/polyloc/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[cluster]"

FROM python:3.14-slim

RUN useradd --uid 10001 --create-home polyloc
COPY --from=build /opt/polyloc /opt/polyloc

USER 10001
WORKDIR /home/polyloc
ENV PATH=/opt/polyloc/bin:$PATH POLYLOC_HOME=/home/polyloc/data PYTHONUNBUFFERED=1
# Prepare the encoders that the server needs, so that a container needs no internet and no writes.
ARG POLYLOC_ACCURATE_MODE=false
ENV POLYLOC_ACCURATE_MODE=$POLYLOC_ACCURATE_MODE
RUN python -c "from polyloc.jobs.current_model import check_model; \
from polyloc.jobs.settings import ServiceSettings; check_model(ServiceSettings())" && rm -rf .cache/huggingface

EXPOSE 8000
ENTRYPOINT ["polyloc"]
CMD ["serve", "--host", "0.0.0.0"]
