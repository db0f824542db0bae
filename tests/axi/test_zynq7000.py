# SPDX-License-Identifier: MIT
"""The glue of the open tools' bitstream, between cocotbext-axi's AXI master and its slave."""

import random

import cocotb
from cocotbext.axi import AxiBurstType, AxiResp
from host import REGISTERS
from test_axi import (  # noqa: F401 (cocotb runs every test that a module holds)
    EVERY_CHANNEL,
    a_write_fault_drains,
    an_access_during_reset_waits,
    bus_errors_drain,
    convolution_under_back_pressure,
    powered,
    registers_under_back_pressure,
    test,
)

REGIONS = 0x40000000 + REGISTERS["REGION"]


@test
async def bursts_keep_their_ids_and_order(dut):
    host = await powered(dut, **EVERY_CHANNEL)

    async def exercise(offset, words):
        for _ in range(4):
            data = random.randbytes(4 * words)
            written = await host.lite.write(REGIONS + offset, data, awid=random.getrandbits(12))
            read = await host.lite.read(REGIONS + offset, len(data), arid=random.getrandbits(12))
            assert (written.resp, read.resp, read.data) == (AxiResp.OKAY, AxiResp.OKAY, data)

    await exercise(0, 16)
    for task in [cocotb.start_soon(exercise(*span)) for span in ((0, 1), (4, 2), (12, 13))]:
        await task


@test
async def narrow_and_fixed_bursts(dut):
    host = await powered(dut)
    await host.lite.write(REGIONS, b"abcdefgh")
    assert (await host.lite.read(REGIONS + 1, 6, size=0)).data == b"bcdefg"
    assert (await host.lite.read(REGIONS, 8, burst=AxiBurstType.FIXED)).data == b"abcdabcd"
    await host.lite.write(REGIONS, b"ijklmnop", burst=AxiBurstType.FIXED)
    assert (await host.lite.read(REGIONS, 8)).data == b"mnopefgh"


@test
async def one_refused_beat_fails_its_burst(dut):
    host = await powered(dut)
    assert (await host.lite.write(REGIONS + 2, bytes(6))).resp == AxiResp.SLVERR
    assert (await host.lite.write(REGIONS, bytes(8))).resp == AxiResp.OKAY
