# SPDX-License-Identifier: MIT
"""Registers without a reset start as X. None may reach a port, whichever mode runs first.

cocotb raises an error for an X in a value that it takes, and an X in the control hangs the job.
"""

import random

import cocotb
from host import CLEAR, ENUMS, PAGE, REGISTERS, START, WRITE, Host, command

CHANNELS, COLUMNS, ROW_BYTES, OUTPUT = 5, 4, 64, 2048
OUTPUT_BYTES = 4 * CHANNELS * COLUMNS


def compute(mode, index, lanes, **fields):
    """A window of 3 x 3 or 4 x 3 that hangs over the input's corner."""
    name = ENUMS["MODE"][mode]
    windowed = name not in ("ADD", "MUL")
    return command(
        "COMPUTE",
        **{"wait_weight": 1, "wait_load": 2, "wait_store": index, "mode": mode},
        **{"channels_last": CHANNELS - 1, "columns_last": COLUMNS - 1},
        run_last={"CONV": lanes + 2, "REDUCE": 4 * CHANNELS - 1}.get(name, 0),
        kernel_rows_last=2 + fields.get("two_passes", 0) if windowed else 0,
        kernel_columns_last=2 if windowed and name != "SLIDE" else 0,
        **{"slide_columns": 3, "slide_stride": 1, "tile_rows": 8},
        **{"a_size": 8 * ROW_BYTES, "a_tap_step": ROW_BYTES, "a_tap2_step": 2 * ROW_BYTES},
        **{"y": -windowed, "y_tap_step": 1, "y_read_step": 1, "y_limit": 4},
        **{"x": -windowed, "x_step": CHANNELS, "x_tap_step": CHANNELS, "x_limit": ROW_BYTES},
        **{"b_address": 3, "b_column_step": CHANNELS, "b_multiplier": 1 << 30},
        **{"out_address": OUTPUT, "out_column_step": 4 * CHANNELS, "out_max": 255},
        **{"common_scale": 1, "multiplier": 1 << 30, "shift": 16},
        **fields,
    )


@cocotb.test(timeout_time=100, timeout_unit="us")
async def no_unknown_reaches_a_port(dut):
    host = Host(dut)
    await host.power_on()
    lanes = await host.read("ARRAY") & 0x1F
    first = int(cocotb.plusargs["first_mode"])
    variants = [(first, {}), (first, {"wide": 1}), (first, {"use_table": 1, "two_passes": 1})]
    variants += [(0, {"shape": 2, "vectors_last": 1, "adds": 1, "paired": 1})]
    variants += [(mode, {}) for mode in range(len(ENUMS["MODE"]))]
    data = bytes(random.choice([0, random.randrange(256)]) for _ in range(512))
    poison = b"\xa5" * PAGE
    source, target = await host.buffer(data), await host.buffer(poison, WRITE)

    commands = [
        command("WEIGHT", run_last=len(data) - 1),
        command("LOAD", run_last=255),
        command("LOAD", run_last=255, special=1),
    ]
    store = {"region": 1, "run_last": OUTPUT_BYTES - 1, "chip": OUTPUT}
    for index, (mode, fields) in enumerate(variants):
        commands += [
            compute(mode, index, lanes, **fields),
            command("STORE", wait_compute=index + 1, offset=index * OUTPUT_BYTES + 1, **store),
        ]
    commands.append(command("STORE", region=1, offset=PAGE - 1024, run_last=1023, special=1))
    await host.start(commands, [source, target], START | CLEAR)
    assert await host.finish() == "NONE"

    written = (await host.contents(target, PAGE))[1:]
    for index in range(len(variants)):
        assert written[index * OUTPUT_BYTES :][:OUTPUT_BYTES] != poison[:OUTPUT_BYTES]
    counters = [await host.lite.read_dword(REGISTERS["COUNTER"] + 4 * i) for i in range(16)]
    assert counters[ENUMS["COUNTER"].index("COMMANDS")] == len(commands)
