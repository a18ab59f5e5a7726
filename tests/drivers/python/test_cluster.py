import multiprocessing
import os
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import latdim
import pytest
from distributed import Client, LocalCluster
from latdim import _cluster, _worker
from systems import simulate_recording
from test_package import drop_run_info

OPTIONS = {"model": "gaussian-lds", "dims": (0, 5), "criteria": "bic,cv", "set": {"folds": 2}}
DATA = {f"set {seed}": simulate_recording(200, seed) for seed in range(6)} | {
    "absent": "absent.csv"
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        Client(cluster) as connected,
    ):
        yield connected


@pytest.fixture
def kill_worker(client):
    """A progress function that kills one worker once some, but not all, of the work is done."""
    client.wait_for_workers(2)
    worker_pid = next(iter(client.run(os.getpid).values()))

    def progress(done, total):
        if 0 < done < total and not progress.killed:
            os.kill(worker_pid, signal.SIGKILL)
            progress.killed = True

    progress.killed = False
    return progress


def test_a_selection_survives_a_killed_worker(client, kill_worker, monkeypatch):
    shares = []
    share = _cluster.Cluster._share_dataset
    monkeypatch.setattr(
        _cluster.Cluster, "_share_dataset", lambda *a: shares.append(1) or share(*a)
    )
    remote = latdim.select(simulate_recording(), executor=client, progress=kill_worker, **OPTIONS)
    local = latdim.select(simulate_recording(), **OPTIONS)
    assert kill_worker.killed
    assert drop_run_info(remote) == drop_run_info(local)
    assert remote.model.to_dict() == local.model.to_dict()
    assert shares == [1]
    client.wait_for_workers(2)
    dataset_counts = client.run(lambda: len(_worker.shared_datasets))
    assert set(dataset_counts.values()) == {0}


def test_a_comparison_survives_a_killed_worker(client, kill_worker):
    remote = latdim.compare(
        DATA, executor=client, progress=kill_worker, report="r.html", dims=(0, 5)
    )
    local = latdim.compare(DATA, dims=(0, 5))
    assert kill_worker.killed
    assert [s.to_dict() for s in remote.selections] == [s.to_dict() for s in local.selections]
    assert remote["agreement"] == local["agreement"]
    assert [failure["dataset"] for failure in remote.failures] == ["absent"]


def test_invalid_option_error_propagates_from_a_worker(client):
    with pytest.raises(latdim.InputError, match="Did you mean 'ppca'"):
        latdim.compare(DATA, executor=client, model="pppca")
    with pytest.raises(latdim.InputError, match="C"):
        latdim.select(
            simulate_recording(),
            executor=client,
            model="gaussian-lds",
            dims=2,
            set={"fixed.C": [[1, 2]]},
        )


@pytest.mark.parametrize(
    "pool",
    [
        lambda: ThreadPoolExecutor(2),
        lambda: ProcessPoolExecutor(2),
        lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
    ],
    ids=["threads", "default processes", "spawned processes"],
)
def test_any_executor_gives_the_local_result(pool):
    y, u = simulate_recording(200), simulate_recording(200, 1)[:, :1]
    options = {"dims": (1, 3), "inputs": u}
    local = latdim.select(y, **options)
    data_sets = {"one": y, "two": y[:100]}
    with pool() as executor:
        assert drop_run_info(latdim.select(y, executor=executor, **options)) == drop_run_info(local)
        assert drop_run_info(latdim.compare(data_sets, executor=executor, dims=2)) == drop_run_info(
            latdim.compare(data_sets, dims=2)
        )
