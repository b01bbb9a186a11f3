FROM python:3.14-slim

RUN useradd --create-home --uid 10001 halfspace
# A new volume takes its owner from the folder that it is mounted on.
RUN install -d -o halfspace -g halfspace -m 700 /scratch /datasets
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source && rm -r /source

USER halfspace
WORKDIR /home/halfspace
# Compile the solvers' loops now, so that a new worker is ready at once.
ENV NUMBA_CACHE_DIR=/home/halfspace/numba
RUN python -m halfspace.compiled

EXPOSE 8000
CMD ["halfspace", "api", "--host", "0.0.0.0"]
