"""What can be compared: the rows, the default peers, and Farside's targets."""

import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path

# compare.py measures these two itself, as no single run of the benchmark can.
CROWD_PES = 8
CROWDED_BARRIER = f"barrier_{CROWD_PES}_pes"
LAUNCH = "launch_to_exit"

YARDSTICK_ROWS = ("memcpy", "pwrite")  # They call no library, so nobody wins them.

# Open MPI hangs in these, so no peer runs them. Their rival is Farside's own wait_until.
POLLING_ROWS = ("ping_pong_fetch", "ping_pong_load")
WAITING_ROW = "ping_pong.heap"

UCX_ON_TCP = "-x UCX_TLS=tcp,self -x UCX_NET_DEVICES=lo"
OPEN_MPI_ON_TCP = f"{UCX_ON_TCP} --mca pml ob1 --mca btl tcp,self"
OPEN_MPI_5_ON_NODE = "-x UCX_TLS=posix,self --mca pml ob1 --mca btl sm,self"
OPEN_MPI_OPTIONS = "--allow-run-as-root --oversubscribe --mca btl_tcp_if_include lo"
OPEN_MPI_4_OPTIONS = f"{OPEN_MPI_OPTIONS} --mca oob_tcp_if_include lo"
HYDRA = "mpiexec.hydra -bind-to core -iface lo"


@dataclass(frozen=True)
class Install:
    """A peer. A packaged one's commands start with a program in its bin folder."""
    name: str
    wrapper: str
    launcher: str
    environment: str = ""  # The conda environment that has it, unless it is Debian's.
    spared_rows: tuple[str, ...] = ()

    def locate(self, environments: Path) -> "Install | None":
        """With whole paths in its commands, or None if its environment has not been made."""
        if not self.environment:
            return replace(self, wrapper=f"/usr/bin/{self.wrapper}",
                           launcher=f"/usr/bin/{self.launcher}")
        prefix = environments.absolute() / self.environment
        if not prefix.is_dir():
            return None
        folder = shlex.quote(str(prefix))
        # Left alone, these wrappers call conda's compiler, which knows where their libraries are.
        wrapper = (f"env OMPI_CC=cc OSHMEM_CC=cc MPICH_CC=cc {folder}/bin/{self.wrapper} "
                   f"-Wl,-rpath,{folder}/lib")
        return replace(self, wrapper=wrapper, launcher=f"{folder}/bin/{self.launcher}")


def open_shmem_peers(options_of_4: str, options_of_5: str) -> list[Install]:
    # Open MPI 4.1.4's OpenSHMEM crashes at exit with its memory patcher.
    return [Install("Open MPI 4", "oshcc",
                    f"oshrun {OPEN_MPI_4_OPTIONS} --mca memory ^patcher {options_of_4}"),
            Install("Open MPI 5", "oshcc", f"mpiexec {OPEN_MPI_OPTIONS} {options_of_5}",
                    "openmpi")]


def open_mpi_peers(options_of_4: str, options_of_5: str,
                   spared_in_5: tuple[str, ...] = ()) -> list[Install]:
    return [Install("Open MPI 4", "mpicc.openmpi",
                    f"mpiexec.openmpi {OPEN_MPI_4_OPTIONS} {options_of_4}"),
            Install("Open MPI 5", "mpicc", f"mpiexec {OPEN_MPI_OPTIONS} {options_of_5}",
                    "openmpi", spared_in_5)]


# By a row's name, with or without its memory: the most that Farside's time / the other's may be.
Targets = dict[str, float]
TARGET_PES = 2

BARE_ROWS = {"p", "p_quiet", "g", "fetch_add", "random_add", "ping_pong", "put", "barrier_all",
             "lock"}
BARE_TARGETS: Targets = {"p": 3, "p_quiet": 1.5, "g": 3, "fetch_add": 1.3, "random_add": 1.3,
                         "ping_pong": 1.2, "put_1m": 1.05, "barrier_all": 1.3}


@dataclass(frozen=True)
class Contest:
    name: str
    title: str
    sources: str  # The benchmark's folder.
    wrapper: str  # Farside's, in its bin folder.
    launcher: str  # The same, with its options.
    peers: list[Install]
    headline_rows: list[str]
    sweep_rows: list[str]
    targets: Targets  # For TARGET_PES.
    collective_targets: Targets = field(default_factory=dict)  # For any number of PEs.
    rounds: int = 7

    def targets_on(self, pes: int) -> Targets:
        return self.collective_targets | (self.targets if pes == TARGET_PES else {})


# By size: the target of a collective over TCP.
TCP_COLLECTIVE_TARGETS = {"64": 1.05, "64k": 1, "1m": 1}


def at_tcp_sizes(*rows: str) -> Targets:
    return {f"{row}_{size}": target
            for row in rows for size, target in TCP_COLLECTIVE_TARGETS.items()}


SHMEM_ROWS = ["p", "p_quiet", "g", "fetch_add", "random_add", "ping_pong", "put_1m", "memcpy_1m",
              "iput_8k.heap", "barrier_all", "sum_8.heap", "sum_1m.heap", "malloc_free",
              "lock.heap"]
SHMEM_SWEEPS = ["put.heap", "get.heap", "put_nbi.heap", "broadcast.heap", "sum.heap",
                "alltoall.heap"]
MPI_SWEEPS = ["one_way", "isend", "put", "bcast", "allreduce", "alltoall"]

ON_NODE = Contest(
    "shmem", "OpenSHMEM on one node", "oshbench", "oshcc", "oshrun",
    open_shmem_peers("", OPEN_MPI_5_ON_NODE),
    [*SHMEM_ROWS, CROWDED_BARRIER, LAUNCH], SHMEM_SWEEPS,
    {"p": 0.33, "p_quiet": 0.2, "g.heap": 0.17, "g.global": 0.012, "fetch_add.heap": 0.17,
     "fetch_add.global": 0.012, "random_add": 0.25, "ping_pong": 0.75, "iput_8k": 0.1,
     "barrier_all": 0.33, "sum_8": 0.33, "sum_1m": 0.33, "malloc_free": 0.45, "lock": 0.5,
     CROWDED_BARRIER: 0.5, LAUNCH: 0.05})

SHMEM_COLLECTIVES = at_tcp_sizes("sum", "broadcast", "fcollect", "alltoall")

ON_TCP = Contest(
    "tcp", "OpenSHMEM over TCP", "oshbench", "oshcc", f"oshrun --transport ucx {UCX_ON_TCP}",
    open_shmem_peers(OPEN_MPI_ON_TCP, OPEN_MPI_ON_TCP),
    [*SHMEM_ROWS, "random_get.heap", "random_fetch_add.heap", "put_signal_nbi.heap", *POLLING_ROWS,
     *(f"{row}.heap" for row in SHMEM_COLLECTIVES)],
    SHMEM_SWEEPS,
    {"p": 0.02, "random_add": 0.02, "iput_8k": 0.01, "put_1m": 0.5, "g": 1.05, "fetch_add": 1.05,
     "barrier_all": 1, "random_get": 0.02, "ping_pong_fetch": 1, "ping_pong_load": 3},
    SHMEM_COLLECTIVES, rounds=5)

MPI = Contest(
    "mpi", "MPI on one node", "mpibench", "mpicc", "mpiexec",
    [*open_mpi_peers("", OPEN_MPI_5_ON_NODE), Install("MPICH 4", "mpicc.mpich", HYDRA),
     Install("MPICH 5", "mpicc", HYDRA, "mpich")],
    ["one_way_8", "one_way_4k", "one_way_1m", "isend_8", "fetch_and_op", "barrier", "allreduce_8",
     "allreduce_1m", "pwrite_1m", "write_all_1m", "write_mixed_1m"],
    MPI_SWEEPS,
    {"one_way_8": 0.7, "one_way_4k": 0.7, "one_way_1m": 0.7, "isend_8": 0.7, "allreduce_1m": 0.7,
     "barrier": 0.5, "allreduce_8": 0.5, "fetch_and_op": 0.3, "write_mixed_1m": 1})

MPI_COLLECTIVES = {"barrier": 1.05, **at_tcp_sizes("allreduce", "bcast", "allgather", "alltoall")}

MPI_ON_TCP = Contest(
    "mpi-tcp", "MPI over TCP", "mpibench", "mpicc", f"mpiexec --transport ucx {UCX_ON_TCP}",
    # Only these components for windows work with Open MPI's own TCP, and rdma maps the memory of a
    # rank on the same machine.
    open_mpi_peers(f"{OPEN_MPI_ON_TCP} --mca osc pt2pt", f"{OPEN_MPI_ON_TCP} --mca osc rdma",
                   ("put", "random_put", "get", "fetch_and_op")),
    ["one_way_8", "one_way_4k", "one_way_1m", "isend_8", "random_put", *MPI_COLLECTIVES,
     *at_tcp_sizes("reduce", "reduce_scatter", "gather", "scatter")],
    MPI_SWEEPS,
    {"one_way_8": 1.05, "one_way_4k": 1.05, "one_way_1m": 1.05, "isend_8": 0.1},
    MPI_COLLECTIVES, rounds=5)
