#!/usr/bin/env bash
# Installs Debian's PostgreSQL and Redis and the cluster extra where they are missing, then runs check_cluster.py.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! compgen -G "/usr/lib/postgresql/*/bin/initdb" >/dev/null || ! command -v redis-server >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql redis-server >/dev/null
fi

python=${PYTHON:-.venv/bin/python}
if ! "$python" -c "import dagster_celery, dagster_postgres" 2>/dev/null; then
  make setup
  "$(command -v uv || echo .tools/bin/uv)" sync --quiet --extra cluster
fi

"$python" -m scripts.check_cluster
