# SPDX-License-Identifier: (GPL-2.0-only OR MIT)
%YAML 1.2
---
$id: http://devicetree.org/schemas/xlnx,afi-fpga.yaml#
$schema: http://devicetree.org/meta-schemas/core.yaml#

title: Widths of a Zynq's ports to the FPGA

maintainers:
  - The libnpu contributors <libnpu@example.org>

description:
  The drivers are in AMD's kernel and not in mainline. This describes what the
  boards' overlays use of them, so that those can be checked.

properties:
  compatible:
    oneOf:
      - const: xlnx,afi-fpga
      - items:
          - const: xlnx,zynq-afi-fpga
          - const: xlnx,afi-fpga

  reg:
    maxItems: 1

  resets:
    description: Zynq UltraScale+. The fabric's, pulsed once the widths are set.
    minItems: 1
    maxItems: 4

  config-afi:
    description: Zynq UltraScale+. Pairs of a register's number and its value.
    $ref: /schemas/types.yaml#/definitions/uint32-array

  xlnx,afi-width:
    description: Zynq-7000. 0 for 64 bits, and 1 for 32.
    $ref: /schemas/types.yaml#/definitions/uint32
    enum: [0, 1]

required:
  - compatible

additionalProperties: false
