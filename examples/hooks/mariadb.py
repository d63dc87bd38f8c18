"""A hook that keeps a row for each job in MariaDB or MySQL, in the table nightwheel_jobs.

Copy it to ci/mariadb.py, and add to the config:

    [hooks.database]
    pip = ["PyMySQL"]
    sources = ["ci/mariadb.py"]
    env = { DB_HOST = "db.example.com", DB_NAME = "ci", DB_USER = "nightly" }  # and DB_PORT, if not 3306
    secrets = ["DB_PASSWORD"]
    run = "python ci/mariadb.py"

With after = "job", each row arrives as its job ends. The account needs CREATE, INSERT and DELETE.
"""

import json
import os
import sys
from pathlib import Path

import pymysql  # type: ignore[import-untyped, unused-ignore]

CREATE = """
CREATE TABLE IF NOT EXISTS nightwheel_jobs (
    run_id      VARCHAR(64) NOT NULL,
    ci_run_id   VARCHAR(64),
    commit_hash VARCHAR(64) NOT NULL,
    version     VARCHAR(255) NOT NULL,
    run_date    DATE NOT NULL,
    lane        VARCHAR(128) NOT NULL,
    platform    VARCHAR(128) NOT NULL,
    suite       VARCHAR(128) NOT NULL,
    required    BOOLEAN NOT NULL,
    status      VARCHAR(16) NOT NULL,
    reason      MEDIUMTEXT,
    seconds     DOUBLE NOT NULL,
    PRIMARY KEY (run_id, lane, platform, suite)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin
"""

# REPLACE, so that a job which is reported after itself and after the run has one row.
STORE = """
REPLACE INTO nightwheel_jobs
    (run_id, ci_run_id, commit_hash, version, run_date, lane, platform, suite, required, status, reason, seconds)
VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
"""


def main() -> None:
    run = json.loads(Path(os.environ["NIGHTWHEEL_RESULTS"]).read_bytes())
    ci_run_id = os.environ.get("NIGHTWHEEL_RUN_ID") or None  # GitHub's, which a re-run keeps
    rows = [
        (run["id"], ci_run_id, run["commit"], run["version"], run["date"])
        + (job["lane"], job["platform"], job["suite"])
        + (job["required"], job["status"], job.get("reason"), job["seconds"])
        for job in run["jobs"]
    ]
    connection = pymysql.connect(
        host=os.environ["DB_HOST"],
        port=int(os.environ.get("DB_PORT", "3306")),
        database=os.environ["DB_NAME"],
        user=os.environ["DB_USER"],
        password=os.environ["DB_PASSWORD"].encode(),  # PyMySQL would send a str as Latin-1
    )
    with connection, connection.cursor() as cursor:
        cursor.execute(CREATE)
        cursor.executemany(STORE, rows)
        connection.commit()

    with open(os.environ["NIGHTWHEEL_SUMMARY"], "a", encoding="utf-8") as summary:
        print(f"Rows stored in `nightwheel_jobs` for run `{run['id']}`: {len(rows)}", file=summary)


if __name__ == "__main__":
    try:
        main()
    except pymysql.MySQLError as error:
        sys.exit(f"cannot store the results: {error}")
