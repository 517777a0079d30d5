"""Prints how many runs of /bin/true a second HyperQueue gets from submit to done."""

import sys
import tempfile
import time

from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig


def main(count: int, slots: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(folder, WorkerConfig(cores=slots)) as cluster,
    ):
        client = cluster.client()

        def run(tasks: int) -> float:
            job = Job()
            for _ in range(tasks):
                job.program(["/bin/true"], stdout=None, stderr=None)
            began = time.monotonic()
            client.wait_for_jobs([client.submit(job)])
            return tasks / (time.monotonic() - began)

        run(slots)
        print(run(count))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
