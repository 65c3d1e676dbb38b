"""Runs two Ray nodes on loopback, each with one CPU and one logical GPU, until its input closes.

The head comes from `connected`. One from `ray start` or `ray.cluster_utils` would report to Ray's
makers even with usage statistics off. The second node is made as `ray.cluster_utils` makes it.
"""

import sys
import time
from pathlib import Path

from relarium_learner.tuning.cluster import Cluster, connected

NODE = {"num_gpus": 1, "object_store_memory": 100 * 2**20}


def main(folder):
    with connected(Cluster(workers=1), Path(folder), **NODE) as address:
        import ray
        from ray._private.node import Node
        from ray._private.parameter import RayParams

        ports = dict.fromkeys(("min_worker_port", "max_worker_port", "node_manager_port"), 0)
        wanted = RayParams(gcs_address=address, num_cpus=1, resources={"TPU": 0}, **NODE, **ports)
        second = Node(wanted, head=False)
        while len(ray.nodes()) < 2:
            time.sleep(0.1)
        print(address, flush=True)
        sys.stdin.read()
        second.kill_all_processes(check_alive=False, allow_graceful=True)


if __name__ == "__main__":
    main(sys.argv[1])
