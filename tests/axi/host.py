# SPDX-License-Identifier: MIT
"""A host for the engine, made of cocotbext-axi's master, slave and memory."""

import logging
import os
import random
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import (
    AddressSpace,
    AxiBus,
    AxiLiteBus,
    AxiLiteMaster,
    AxiMaster,
    AxiReadBus,
    AxiSlave,
    AxiSlaveRead,
    MemoryRegion,
)
from generate import ROOT, command_fields

ENGINE = tomllib.loads((ROOT / "hw/spec/engine.toml").read_text())
COMMANDS = tomllib.loads((ROOT / "hw/spec/commands.toml").read_text())
REGISTERS = {register["name"]: register["offset"] for register in ENGINE["register"]}
ENUMS = {
    enum["name"]: [name for name, _ in enum["values"]] for enum in ENGINE["enum"] + COMMANDS["enum"]
}
FORMATS = {command["name"]: command for command in COMMANDS["command"]}

PAGE = 4096
READ, WRITE = 1, 2
START, CLEAR, ABORT = 1, 2, 4
CHANNELS = ("ar", "r", "aw", "w", "b")


def command(unit: str, **values: int) -> bytes:
    body = FORMATS["compute" if unit == "COMPUTE" else "transfer"]
    fields = {f.name.lower(): f for f in command_fields(FORMATS["header"]) + command_fields(body)}
    values |= {"unit": ENUMS["UNIT"].index(unit), "mark": COMMANDS["constants"]["MARK"][0]}
    bits = sum(v % (1 << fields[name].width) << fields[name].low for name, v in values.items())
    return bits.to_bytes(body["bytes"], "little")


def pauses(share: float) -> Iterator[bool]:
    """Single cycles, and now and then a stretch that fills the engine's queues."""
    while True:
        yield from [random.random() < share] * random.choice([1] * 20 + [4, 60])


def ports_of(dut: Any) -> SimpleNamespace:
    """A bus searches its module, and would find Verilator's copies of the ports, which are dead."""
    top = Path(os.environ["TOP_FILE"]).read_text()
    names = re.findall(r"put wire.* (\w+)", top)
    ports = {name: getattr(dut, name) for name in names if hasattr(dut, name)}
    return SimpleNamespace(_name=dut._name, _log=dut._log, **ports)


class Host:
    def __init__(self, dut: Any, **pause_shares: float) -> None:
        self.dut = dut
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        # An access outside the pages that are registered here gets SLVERR.
        self.memory = AddressSpace(1 << len(dut.m_axi_araddr))
        self.frames: dict[int, int] = {}
        self.tables: dict[int, int] = {}
        self.root = self.new_frame()
        self.next_address = (1 << 22) - 2 * PAGE  # the first buffers straddle two tables
        self.handshakes: Counter[str] = Counter()
        self.stalls: Counter[str] = Counter()

        ports = ports_of(dut)
        # Neither knows of the engine's reset, as with an interconnect that has its own.
        if hasattr(ports, "s_axil_arvalid"):
            self.lite = AxiLiteMaster(AxiLiteBus.from_prefix(ports, "s_axil"), dut.aclk)
        else:
            self.lite = AxiMaster(AxiBus.from_prefix(ports, "s_axi"), dut.aclk, max_burst_len=16)
        self.slave = AxiSlave(AxiBus.from_prefix(ports, "m_axi"), dut.aclk, target=self.memory)
        self.masters = [name for name in ("m_axi", "m_axi1") if hasattr(ports, f"{name}_arvalid")]
        readers = [self.lite.read_if, self.slave.read_if] + [
            AxiSlaveRead(AxiReadBus.from_prefix(ports, name), dut.aclk, target=self.memory)
            for name in self.masters[1:]
        ]
        for name in CHANNELS:
            for side in readers if "r" in name else (self.lite.write_if, self.slave.write_if):
                channel = getattr(side, f"{name}_channel")
                channel.set_pause_generator(pauses(pause_shares.get(name, 0)))
                if name in ("ar", "aw"):
                    channel.queue_occupancy_limit = 64  # more than the engine may open
        dut.aresetn.setimmediatevalue(0)
        cocotb.start_soon(Clock(dut.aclk, 10, "ns").start(start_high=False))

    async def power_on(self) -> None:
        await ClockCycles(self.dut.aclk, 16)
        self.dut.aresetn.value = 1
        cocotb.start_soon(self.watch())
        await self.write("IRQ_ENABLE", 3)

    async def watch(self) -> None:
        pins = [
            (
                name,
                *(
                    getattr(self.dut, f"{port}_{pin}")
                    for pin in (f"{name}valid", f"{name}ready", "rlast")
                ),
            )
            for name in CHANNELS
            for port in (self.masters if "r" in name else self.masters[:1])
        ]
        while True:
            await RisingEdge(self.dut.aclk)
            if self.dut.irq.value:
                assert self.open_bursts() == (0, 0), "the interrupt is high with a burst open"
            for name, valid, ready, rlast in pins:
                if valid.value:
                    assert not self.dut.irq.value, f"{name}valid is high with the interrupt"
                    if not ready.value:
                        self.stalls[name] += 1
                    elif name != "r" or rlast.value:
                        self.handshakes[name] += 1

    def open_bursts(self) -> tuple[int, int]:
        count = self.handshakes
        return count["ar"] - count["r"], count["aw"] - count["b"]

    async def read(self, register: str) -> int:
        return int(await self.lite.read_dword(REGISTERS[register]))

    async def write(self, register: str, value: int, index: int = 0) -> None:
        await self.lite.write_dword(REGISTERS[register] + 4 * index, value)

    def new_frame(self) -> int:
        frame = random.randrange(1, self.memory.size // PAGE)
        self.memory.register_region(MemoryRegion(PAGE), frame * PAGE)
        return frame

    async def map(self, address: int, frame: int, rights: int) -> None:
        table, entry = divmod(address // PAGE, 1024)
        if table not in self.tables:
            self.tables[table] = self.new_frame()
            await self.memory.write_dword(
                self.root * PAGE + 4 * table, self.tables[table] << 4 | READ
            )
        await self.memory.write_dword(self.tables[table] * PAGE + 4 * entry, frame << 4 | rights)
        self.frames[address // PAGE] = frame

    async def buffer(self, data: bytes, rights: int = READ) -> int:
        """Returns the address of the data, on scattered pages that an unmapped one follows."""
        address = self.next_address
        for offset in range(0, len(data), PAGE):
            frame = self.new_frame()
            await self.map(address + offset, frame, rights)
            await self.memory.write(frame * PAGE, data[offset : offset + PAGE])
        self.next_address += (len(data) // PAGE + 2) * PAGE
        return address

    async def contents(self, address: int, size: int) -> bytes:
        frames = [self.frames[page // PAGE] for page in range(address, address + size, PAGE)]
        return b"".join([await self.memory.read(frame * PAGE, PAGE) for frame in frames])[:size]

    async def start(self, commands: list[bytes], regions: list[int], control: int = START) -> None:
        stream = b"".join(commands)
        await self.write("PAGE_TABLE", self.root)
        await self.write("COMMAND_ADDRESS", await self.buffer(stream))
        await self.write("COMMAND_SIZE", len(stream))
        for index in range(ENGINE["constants"]["REGION_COUNT"][0]):
            await self.write("REGION", regions[index] if index < len(regions) else 0, index)
        await self.write("CONTROL", control)

    async def finish(self) -> str:
        """Waits for the interrupt, and returns the name of the job's fault."""
        while not self.dut.irq.value:
            await RisingEdge(self.dut.aclk)
        fault: str = ENUMS["FAULT"][await self.read("FAULT_CAUSE")]
        assert await self.read("STATE") == 0
        assert await self.read("IRQ_STATUS") == (1 if fault == "NONE" else 2)
        await self.write("IRQ_STATUS", 3)
        assert not self.dut.irq.value
        return fault
