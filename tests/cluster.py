"""Runs a command with the address of a Dask cluster of two workers on 127.0.0.1 appended."""

import subprocess
import sys

import dask
from distributed import Client, LocalCluster

if __name__ == "__main__":
    # On a busy machine one worker could take over all the seeds of the other.
    dask.config.set({"distributed.scheduler.work-stealing": False})
    # One death is enough to blame a seed, and whichever waited behind it.
    dask.config.set({"distributed.scheduler.allowed-failures": 0})
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        subprocess.run([*sys.argv[1:], cluster.scheduler_address], check=True)
        used = client.run(lambda: "bpy" in sys.modules)
        print(sum(used.values()), "workers rendered")
