"""PostgreSQL and Redis, which a cluster needs."""

import os
from importlib.util import find_spec

from learnloop.util.errors import UserError

POSTGRES_URL = "LEARNLOOP_POSTGRES_URL"
REDIS_URL = "LEARNLOOP_REDIS_URL"


def reach_services() -> None:
    """Refuse to start without the extra and both services. Their addresses hold passwords, so none is shown."""
    if not (find_spec("dagster_celery") and find_spec("dagster_postgres")):
        raise UserError('A cluster needs the extra, so run `pip install ".[cluster]"` in the checkout.')
    if missing := [name for name in (POSTGRES_URL, REDIS_URL) if not os.environ.get(name)]:
        raise UserError(f"A cluster needs {' and '.join(missing)} in the environment.")
    import redis
    import sqlalchemy as sa

    try:
        # SQLAlchemy's default driver is not the one that Dagster installs.
        url = sa.make_url(os.environ[POSTGRES_URL]).set(drivername="postgresql+psycopg2")
        sa.create_engine(url, poolclass=sa.NullPool, connect_args={"connect_timeout": 10}).connect().close()
    except (sa.exc.SQLAlchemyError, ValueError):
        raise UserError(f"PostgreSQL does not accept a connection at {POSTGRES_URL}.") from None
    os.environ[POSTGRES_URL] = url.render_as_string(hide_password=False)
    try:
        redis.from_url(os.environ[REDIS_URL], socket_connect_timeout=10).ping()
    except (redis.RedisError, ValueError):
        raise UserError(f"Redis does not accept a connection at {REDIS_URL}.") from None
