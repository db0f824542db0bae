# SPDX-License-Identifier: MIT
"""Both AXI ports against cocotbext-axi, which checks the bursts' lengths, bounds and WLAST."""

import itertools
import random

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiResp
from cocotbext.axi.axil_channels import AxiLiteAWTransaction, AxiLiteWTransaction
from host import (
    ABORT,
    CHANNELS,
    CLEAR,
    COMMANDS,
    ENGINE,
    ENUMS,
    PAGE,
    READ,
    REGISTERS,
    START,
    WRITE,
    Host,
    command,
)

test = cocotb.test(timeout_time=300, timeout_unit="us")
EVERY_CHANNEL = dict.fromkeys(CHANNELS, 0.4)

HEIGHT, WIDTH, DEPTH, OUTPUTS = 6, 7, 11, 10
INPUT_ZERO, WEIGHT_ZERO, OUTPUT_ZERO, SHIFT = 77, 128, 120, 10


async def powered(dut, **pause_shares):
    host = Host(dut, **pause_shares)
    await host.power_on()
    return host


def convolve(image, filters, biases):
    for y, x, output in itertools.product(range(HEIGHT), range(WIDTH), range(OUTPUTS)):
        taps = itertools.product(range(y - 1, y + 2), range(x - 1, x + 2), range(DEPTH))
        total = biases[output] + sum(
            (image[(row * WIDTH + column) * DEPTH + k] - INPUT_ZERO) * (weight - WEIGHT_ZERO)
            for (row, column, k), weight in zip(taps, filters[output], strict=True)
            if 0 <= row < HEIGHT and 0 <= column < WIDTH
        )
        yield min(max((total + (1 << SHIFT - 1) >> SHIFT) + OUTPUT_ZERO, 0), 255)


def pack(filters, biases, lanes, columns, sets, tile_rows):
    """Each tile is one vector: a row that starts with its biases, then a line for each product."""
    line = sets * columns
    tile_bytes = tile_rows * lanes * line
    ring = bytearray(-(-OUTPUTS // columns) * tile_bytes)
    for output in range(OUTPUTS):
        tile, column = divmod(output, columns)
        bias = biases[output].to_bytes(4, "little", signed=True)
        first = tile * tile_bytes + 4 * column
        ring[first : first + 4] = bytes((byte + WEIGHT_ZERO) % 256 for byte in bias)
        first = tile * tile_bytes + lanes * line + column
        ring[first : first + len(filters[output]) * line : line] = filters[output]
    return bytes(ring)


async def check_convolution(host, control=START):
    """A padded 3x3 convolution, whose tensors lie unaligned across the ends of pages."""
    lanes, columns, _, rest = (await host.read("ARRAY")).to_bytes(4, "little")
    lanes, sets = lanes & 0x1F, rest & 7
    row, row_out, tile_rows = WIDTH * DEPTH, WIDTH * OUTPUTS, 1 + -(-9 * DEPTH // lanes)
    image = bytes(random.choice([INPUT_ZERO, random.randrange(256)]) for _ in range(HEIGHT * row))
    filters = [random.randbytes(9 * DEPTH) for _ in range(OUTPUTS)]
    biases = [random.randrange(-20000, 20000) for _ in range(OUTPUTS)]
    ring = pack(filters, biases, lanes, columns, sets, tile_rows)
    skip, gap, chip_out = PAGE - random.randrange(1, 200), 3, 1001
    expected = bytearray(random.randbytes(2 * PAGE))

    target = await host.buffer(bytes(expected), WRITE)
    regions = [await host.buffer(bytes(skip) + data) + skip for data in (ring, image)]
    ring_size = (HEIGHT + 2) * row
    convolution = {
        "mode": ENUMS["MODE"].index("CONV"),
        "channels_last": OUTPUTS - 1,
        "rows_last": HEIGHT - 1,
        "columns_last": WIDTH - 1,
        "run_last": 3 * DEPTH - 1,
        "kernel_rows_last": 2,
        "tile_rows": tile_rows,
        **{"a_size": ring_size, "a_row_step": row, "a_read_step": row, "a_zero_point": INPUT_ZERO},
        **{"y": -1, "y_step": 1, "y_read_step": 1, "y_limit": HEIGHT},
        **{"x": -DEPTH, "x_step": DEPTH, "x_limit": row},
        **{"out_address": chip_out, "out_row_step": row_out, "out_column_step": OUTPUTS},
        **{"out_zero_point": OUTPUT_ZERO, "out_max": 255, "round_once": 1, "common_scale": 1},
        "multiplier": 1 << 30,
        "shift": 30 + SHIFT - COMMANDS["constants"]["MIN_SHIFT"][0],
    }
    rows = {"inner_last": HEIGHT - 1, "inner_chip": row_out, "inner_dram": row_out + gap}
    commands = [
        command("WEIGHT", region=0, run_last=len(ring) - 1, zero_point=WEIGHT_ZERO),
        command("LOAD", region=1, run_last=len(image) - 1, chip=row),
        command("COMPUTE", wait_weight=1, wait_load=1, **convolution),
        command("STORE", wait_compute=1, region=2, run_last=row_out - 1, chip=chip_out, **rows),
    ]
    await host.start(commands, [*regions, target + skip], control)
    assert await host.finish() == "NONE"

    result = bytes(convolve(image, filters, biases))
    for y in range(HEIGHT):
        first = skip + y * (row_out + gap)
        expected[first : first + row_out] = result[y * row_out : (y + 1) * row_out]
    assert await host.contents(target, len(expected)) == expected


async def start_traffic(host, source, target):
    """Loads and stores of three pages each, which run at the same time."""
    size = {"run_last": 3 * PAGE - 1}
    commands = [command("LOAD", region=0, **size), command("STORE", region=1, chip=1 << 14, **size)]
    await host.start(commands, [source, target])


@test
async def registers_under_back_pressure(dut):
    host = await powered(dut, **EVERY_CHANNEL)
    assert await host.read("ID") == ENGINE["constants"]["ID_MAGIC"][0]

    async def exercise(offset):
        for _ in range(5):
            value = random.getrandbits(32)
            await host.lite.write_dword(offset, value)
            assert await host.lite.read_dword(offset) == value

    for task in [cocotb.start_soon(exercise(REGISTERS["REGION"] + 4 * i)) for i in range(16)]:
        await task


@test
async def only_whole_words_are_written(dut):
    host = await powered(dut)
    await host.write("REGION", 0x11223344)
    assert (await host.lite.write(REGISTERS["REGION"], b"\xff\xff")).resp == AxiResp.SLVERR

    port = host.lite.write_if
    await port.aw_channel.send(AxiLiteAWTransaction(awaddr=REGISTERS["REGION"]))
    await port.w_channel.send(AxiLiteWTransaction(wdata=0xFFFFFFFF, wstrb=0))
    assert int((await port.b_channel.recv()).bresp) == AxiResp.OKAY
    assert await host.read("REGION") == 0x11223344


@test
async def an_access_during_reset_waits(dut):
    host = Host(dut)
    await ClockCycles(dut.aclk, 2)
    read = cocotb.start_soon(host.read("ID"))
    write = cocotb.start_soon(host.write("WATCHDOG", 1234))
    await host.power_on()
    await write
    assert await read == ENGINE["constants"]["ID_MAGIC"][0]
    assert await host.read("WATCHDOG") == 1234


@test
async def convolution(dut):
    await check_convolution(await powered(dut), START | CLEAR)


@test
async def convolution_under_back_pressure(dut):
    host = await powered(dut, **EVERY_CHANNEL)
    for _ in range(3):
        await check_convolution(host)
    assert all(host.stalls[name] for name in ("ar", "aw", "w"))


@test
async def convolution_with_each_channel_slow(dut):
    host = await powered(dut)
    for side in (host.slave.read_if, host.slave.write_if):
        for name in CHANNELS:
            if channel := getattr(side, f"{name}_channel", None):
                channel.set_pause_generator(itertools.cycle([True] * 7 + [False]))
                await check_convolution(host)
                channel.set_pause_generator(itertools.repeat(False))


@test
async def a_write_fault_drains(dut):
    host = await powered(dut, **EVERY_CHANNEL)
    before = random.randbytes(3 * PAGE)
    source, target = await host.buffer(before), await host.buffer(before, READ | WRITE)
    await host.map(target + PAGE, host.frames[target // PAGE + 1], READ)
    await start_traffic(host, source, target)
    assert await host.finish() == "WRITE"
    assert await host.read("FAULT_ADDRESS") == target + PAGE
    after = await host.contents(target, len(before))
    assert after[:PAGE] != before[:PAGE] and after[PAGE:] == before[PAGE:]
    await check_convolution(host)


@test
async def bus_errors_drain(dut):
    host = await powered(dut, **EVERY_CHANNEL)
    for broken in range(2):
        buffers = [await host.buffer(bytes(3 * PAGE), READ | WRITE) for _ in range(2)]
        await host.map(buffers[broken], 0, READ | WRITE)
        await start_traffic(host, *buffers)
        assert await host.finish() == "BUS"
        await check_convolution(host)


@test
async def an_abort_waits_for_the_slave(dut):
    host = await powered(dut)
    buffers = [await host.buffer(bytes(3 * PAGE), READ | WRITE) for _ in range(2)]
    await start_traffic(host, *buffers)
    while not all(host.open_bursts()):
        await RisingEdge(dut.aclk)

    for held in (host.slave.read_if.r_channel, host.slave.write_if.b_channel):
        held.set_pause_generator(itertools.repeat(True))
    await ClockCycles(dut.aclk, 100)
    await host.write("CONTROL", ABORT)
    for held in (host.slave.read_if.r_channel, host.slave.write_if.b_channel):
        await ClockCycles(dut.aclk, 1000)
        assert any(host.open_bursts()) and await host.read("STATE") == 1
        held.set_pause_generator(itertools.repeat(False))
    assert await host.finish() == "ABORTED"
    await check_convolution(host)
