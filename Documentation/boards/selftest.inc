.. SPDX-License-Identifier: MIT

Test the engine
===============

.. code-block:: sh

   sudo npu selftest

It prints ``ok`` for each of five stages. Each stage relies on those before it, so the test stops at
the first one that fails. `If a stage fails`_ says what to do then.

Classify a photo
================

The archive holds a small model that recognises clothes, and some pictures for it:

.. code-block:: sh

   cd /usr/local/share/npu/demo
   sudo npu run fashion_int8.tflite -i pictures/sneaker.png --labels labels.txt --check

The first label should be the sneaker, and the line ``device`` should name a file in ``/dev``.
``--check`` also runs the model on the CPU, and fails unless both give the same bytes. Any 8-bit
classifier runs in the same way:

.. code-block:: sh

   sudo npu run mobilenet.tflite -i photo.jpg --labels labels.txt

To do without ``sudo``, run ``sudo usermod -aG render $USER`` and restart the board.

If a stage fails
================

``registers``
   No engine was found. Run ``sudo npu selftest --report``, and read its lines ``driver``, ``node``
   and ``log``.

   * If the driver is not loaded, the board has started another kernel than you meant, or the
     module was not built. The line ``kernel`` names the one that runs.
   * If the tree has no npu node, the overlay was not applied, or the board has started with the
     image's own tree.
   * If the log says that the clock runs faster than the design is timed for, the board could not
     divide its PLL to the overlay's rate. Lower ``assigned-clock-rates``. Never raise
     ``libnpu,max-clock-hz`` instead, for the results would be wrong without any warning.
   * If the log gives a wrong ID, another bitstream is in the FPGA.
   * If the whole board freezes as the driver loads, nothing answers at the engine's address. The
     FPGA is empty, or its clock is stopped.

``interrupt``
   If a job ended but no interrupt arrived, the bitstream and the overlay come from different
   releases. Build both again. If the cause says that the AXI master gets no answer, the
   processor's HP port is off or in reset. Restart the board, and load the bitstream only once.

``DMA``
   Wrong bytes, or a page fault, mean that the processor's port has another width than the
   bitstream's. That happens when another design was loaded before this one, and the kernel has no
   driver for the overlay's ``npu-ports`` node. Start the board with ``make board-kernel``'s files,
   whose boot script sets the widths. A bus error means that the engine cannot reach some of the DRAM.

``coherency``
   The tree says ``dma-coherent`` for the engine or for a bus above it. Remove that, because the HP
   ports do not snoop the processor's caches.

``network``
   The engine computes other bytes than the CPU. Halve ``assigned-clock-rates`` and try again. If
   that helps, the design misses timing, or the power supply is too weak.

Whether the test passes or fails, we would like to hear of it. This file has all that we need, and
holds no host name, serial number or network address:

.. code-block:: sh

   sudo npu selftest --report | tee report.txt
