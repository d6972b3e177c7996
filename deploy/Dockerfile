# One image for every gradeq service. Build it from the repository's root.
# On Python 3.13, dowhy accepts the pinned scipy.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
RUN python -m venv /opt/gradeq
ENV PATH=/opt/gradeq/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/src/deploy/constraints.txt
WORKDIR /src

# The libraries come before the source, so that a change to the code does not install them again.
COPY pyproject.toml ./
COPY deploy/constraints.txt deploy/
ARG SANDBOX_PACKAGES=""
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
      > requirements.txt \
    && pip install -r requirements.txt ${SANDBOX_PACKAGES}
COPY . .
RUN pip install --no-deps .

# The source stays behind: the one copy of the demo's truths is the one that the sandbox hides.
FROM ${BASE_IMAGE}
# lightgbm and xgboost expect the system's OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 gradeq \
    && useradd --uid 10001 --gid 10001 --create-home gradeq \
    && install -d -o gradeq -g gradeq /work
COPY --from=build /opt/gradeq /opt/gradeq
ENV PATH=/opt/gradeq/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /work
ENTRYPOINT ["gradeq"]
CMD ["--help"]
