"""Writes the files in this directory, each with its format's own writer.

It needs h5py, hdf5storage, netCDF4, openpyxl, pandas, pyedflib, pynwb, scipy, tables and
xlsxwriter, and the program zstd. The tests do not run it. Most files hold `SIGNAL`.
"""

import os
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import h5py
import hdf5storage
import netCDF4
import numpy as np
import openpyxl
import pandas as pd
import pyedflib
import pynwb
import scipy.io
import scipy.sparse

# 60 steps of 3 channels: generate_signal(180) in tests/framework/io/support.hpp.
SIGNAL = np.round(np.sin(np.arange(180.0) ** 2 + 1), 4).reshape(60, 3)
NAMES = ["Fz", "Cz", "Pz"]


def write_tables() -> None:
    table = pd.DataFrame(SIGNAL, columns=NAMES)
    for extension in ("gz", "bz2", "xz", "zip", "tar.gz"):
        table.to_csv(f"table.csv.{extension}", index=False)
    text = table.to_csv(index=False).encode()
    Path("table.csv.zst").write_bytes(subprocess.check_output(["zstd"], input=text))
    dated = table.set_index(pd.date_range("2020-02-01", periods=60, name="date"))
    for engine in ("openpyxl", "xlsxwriter"):
        dated.to_excel(f"{engine}.xlsx", engine=engine)
    with pd.ExcelWriter("sheets.xlsx", engine="xlsxwriter") as workbook:
        table.to_excel(workbook, sheet_name="rest", index=False, startrow=2, startcol=1)
        table[["Fz"]].to_excel(workbook, sheet_name="task", index=False)
    formulas = openpyxl.Workbook()
    formulas.active.append(["a", "b"])
    formulas.active.append([1.5, "=A2*2"])
    formulas.save("formula.xlsx")
    for form in ("csr", "csc", "coo", "dia"):
        matrix = scipy.sparse.coo_array(np.where(SIGNAL > 0.5, SIGNAL, 0))
        scipy.sparse.save_npz(f"{form}.npz", matrix.asformat(form))


def create_netcdf(name: str, form: str, times: np.ndarray) -> netCDF4.Dataset:
    file = netCDF4.Dataset(name, "w", format=form)
    file.createDimension("time", None)
    file.createDimension("station", 3)
    coordinate = file.createVariable("time", "f8", ("time",))
    coordinate.units = "hours since 2000-01-01"
    coordinate[:] = times
    return file


def write_netcdf() -> None:
    hours = np.arange(60.0)
    with create_netcdf("packed.nc", "NETCDF3_CLASSIC", hours) as file:
        file.createDimension("edge", 2)
        file.createDimension("length", 2)
        file["time"].bounds = "time_bounds"
        file.createVariable("time_bounds", "f8", ("time", "edge"))[:] = np.c_[hours, hours + 1]
        names = file.createVariable("name", "S1", ("station", "length"))
        names[:] = [list(name) for name in NAMES]
        file.createVariable("flag", "i1", ("time", "station"))[:] = np.zeros((60, 3))
        values = file.createVariable("y", "i2", ("time", "station"), fill_value=-32768)
        values.setncatts({"scale_factor": 1e-4, "add_offset": 0.5, "ancillary_variables": "flag"})
        values[:] = np.ma.masked_array(SIGNAL, np.arange(180) == 4)
    with create_netcdf("unsigned.nc", "NETCDF3_64BIT_OFFSET", hours) as file:
        values = file.createVariable("y", "i1", ("time", "station"))
        values[:] = np.round(100 * SIGNAL + 128).astype("u1").view("i1")
        values.setncattr("_Unsigned", "true")
    steps = np.delete(np.arange(60), [10, 11])[::-1]
    with create_netcdf("series.nc", "NETCDF3_CLASSIC", hours[steps]) as file:
        for channel, name in enumerate(NAMES):
            file.createVariable(name, "f8", ("time",))[:] = SIGNAL[steps, channel]
    with create_netcdf("members.nc", "NETCDF4", hours[:30]) as file:
        group = file.createGroup("forecast")
        group.createDimension("member", 2)
        values = group.createVariable("y", "f8", ("station", "member", "time"), zlib=True)
        values[:] = SIGNAL.reshape(2, 30, 3).transpose(2, 0, 1)
    with netCDF4.Dataset("ragged.nc", "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("station", 3)
        file.createDimension("obs", 179)
        sizes = file.createVariable("row_size", "i4", ("station",))
        sizes.sample_dimension = "obs"
        sizes[:] = [60, 59, 60]
        times = file.createVariable("when", "f8", ("obs",))
        times.units = "hours since 2000-01-01"
        times[:] = np.delete(np.tile(hours, 3), 61)
        values = file.createVariable("y", "f8", ("obs",))
        values.coordinates = "when"
        values[:] = np.delete(SIGNAL.T, 61)


def write_edf() -> None:
    signals = [*np.ascontiguousarray(SIGNAL.T), SIGNAL[::2, 0].copy(), np.zeros(60)]
    headers = [
        pyedflib.highlevel.make_signal_header(
            name, "uV", len(signal) // 6, -1, 1, -(2**23), 2**23 - 1
        )
        for name, signal in zip([*NAMES, "Pulse", "Status"], signals, strict=True)
    ]
    with pyedflib.EdfWriter("rates.bdf", 5, pyedflib.FILETYPE_BDFPLUS) as file:
        file.setSignalHeaders(headers)
        file.writeAnnotation(1.0, 0.2, "BAD_blink")
        file.writeSamples(signals)


def write_matlab() -> None:
    channels = np.array([(name,) for name in NAMES], dtype=[("labels", "O")])
    events = np.array([("press", 5), ("boundary", 20.5)], dtype=[("type", "O"), ("latency", "O")])
    eeg = {"nbchan": 3.0, "pnts": 60.0, "trials": 1.0, "srate": 250.0, "chanlocs": channels}
    scipy.io.savemat("continuous.set", eeg | {"data": "continuous.fdt", "event": events})
    SIGNAL.astype("<f4").tofile("continuous.fdt")
    labels = np.array(NAMES, dtype=object)[:, None]
    trials, times = np.empty((2, 1, 2), dtype=object)
    for index, rows in enumerate([SIGNAL[:20], SIGNAL[20:]]):
        trials[0, index], times[0, index] = rows.T, np.arange(len(rows))[None] / 250
    raw = {"trial": trials, "time": times, "label": labels, "trialinfo": np.array([[7.0], [9]])}
    hdf5storage.savemat("raw_v73.mat", {"data": raw}, store_python_metadata=False)
    locked = {"label": labels, "time": np.arange(30) / 250, "dimord": "rpt_chan_time"}
    locked["trial"] = SIGNAL.reshape(2, 30, 3).transpose(0, 2, 1)
    scipy.io.savemat("timelock.mat", {"erp": locked})


def write_hdf5() -> None:
    levels = [["net"], ["Zoë", "小"], ["nose"], ["x", "y", "likelihood"]]
    names = ["scorer", "individuals", "bodyparts", "coords"]
    columns = pd.MultiIndex.from_product(levels, names=names)
    pose = pd.DataFrame(np.abs(np.c_[SIGNAL[:30], SIGNAL[30:]]), columns=columns)
    pose.to_hdf("dlc_table.h5", key="df_with_missing", format="table", mode="w", index=False)
    pose.to_hdf("dlc_fixed.h5", key="tracks", format="fixed", mode="w")
    with h5py.File("group_link.h5", "w") as file:
        file["raw/y"] = SIGNAL
        file["latest"] = h5py.SoftLink("/raw")
        file["raw/parent"] = h5py.SoftLink("/")
    session = pynwb.NWBFile("linked timestamps", "test", datetime(2020, 1, 1, tzinfo=UTC))
    light = pynwb.TimeSeries(
        name="light", data=SIGNAL[:, 0], unit="lux", timestamps=5 + np.arange(60) / 10
    )
    session.add_stimulus(light)
    session.add_acquisition(pynwb.TimeSeries(name="y", data=SIGNAL, unit="m", timestamps=light))
    session.add_invalid_time_interval(start_time=6.0, stop_time=6.2)
    with pynwb.NWBHDF5IO("linked.nwb", "w") as file:
        file.write(session, cache_spec=False)


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    write_tables()
    write_netcdf()
    write_edf()
    write_matlab()
    write_hdf5()
