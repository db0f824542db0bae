// SPDX-License-Identifier: MIT
// Cuts a strided transfer into translated bursts. It takes the next command as soon as the last
// burst is issued, so the bus's latency is paid once and not for each command.
module npu_walker
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int BusBytes = 8
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic      valid_i,
    input  logic      released_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input  transfer_t command_i,
    /* verilator lint_on UNUSEDSIGNAL */
    output logic      take_o,
    output logic      begin_o,

    output lookup_t     lookup_o,
    output logic [31:0] address_o,
    input  logic        grant_i,
    input  mapping_t    mapping_i,

    output logic   burst_valid_o,
    output burst_t burst_o,
    input  logic   burst_ready_i
);
  localparam logic [7:0] BurstMask = 8'(16 * BusBytes - 1);

  logic [31:0] run_address_q, row_address_q;
  chip_address_t chip_q, run_chip_q, row_chip_q;
  logic [15:0] run_left_q;
  logic [14:0] inner_left_q, outer_left_q;
  logic [7:0] room_last, bytes_last_q;
  logic loaded_q, begun_q, ends_run_q, ends_row_q, ends_command_q, hit, fits, offer;
  frame_t frame;

  assign room_last = ~address_o[7:0] & BurstMask;
  assign fits = run_left_q <= 16'(room_last);
  assign offer = loaded_q && !burst_valid_o && released_i && hit;
  assign take_o = burst_valid_o && burst_ready_i && ends_command_q;
  assign burst_o = '{
          address: {frame, address_o[PageShift-1:0]},
          bytes_last: bytes_last_q,
          chip: chip_q,
          ends_command: ends_command_q,
          special: command_i.special,
          is_signed: command_i.is_signed,
          halves: command_i.halves,
          zero_point: command_i.zero_point
      };

  npu_page_cache u_page (
      .clk_i,
      .rst_ni,
      .want_i (loaded_q),
      .page_i (address_o[31:PageShift]),
      .hit_o  (hit),
      .frame_o(frame),
      .lookup_o,
      .grant_i,
      .mapping_i
  );

  always_ff @(posedge clk_i) begin
    if (!loaded_q) begin
      {address_o, run_address_q, row_address_q} <= {3{command_i.offset}};
      {chip_q, run_chip_q, row_chip_q} <= {3{command_i.chip}};
      run_left_q <= command_i.run_last;
      inner_left_q <= command_i.inner_last;
      outer_left_q <= command_i.outer_last;
    end else if (!burst_valid_o) begin
      bytes_last_q <= fits ? run_left_q[7:0] : room_last;
      ends_run_q <= fits;
      ends_row_q <= inner_left_q == '0;
      ends_command_q <= fits && inner_left_q == '0 && outer_left_q == '0;
    end else if (burst_ready_i && !ends_run_q) begin
      address_o <= (address_o | 32'(BurstMask)) + 1'b1;
      chip_q <= chip_q + chip_address_t'(bytes_last_q) + 1'b1;
      run_left_q <= run_left_q + ~16'(bytes_last_q);
    end else if (burst_ready_i) begin
      automatic logic [31:0] address = (ends_row_q ? row_address_q : run_address_q) +
          32'($signed(ends_row_q ? command_i.outer_dram : command_i.inner_dram));
      automatic chip_address_t chip = (ends_row_q ? row_chip_q : run_chip_q) +
          (ends_row_q ? command_i.outer_chip : command_i.inner_chip);
      {address_o, run_address_q} <= {2{address}};
      {chip_q, run_chip_q} <= {2{chip}};
      run_left_q <= command_i.run_last;
      inner_left_q <= ends_row_q ? command_i.inner_last : inner_left_q - 1'b1;
      if (ends_row_q) begin
        row_address_q <= address;
        row_chip_q <= chip;
        outer_left_q <= outer_left_q - 1'b1;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    loaded_q <= rst_ni && valid_i && !take_o;
    begun_q <= loaded_q && (begun_q || offer);
    begin_o <= rst_ni && offer && !begun_q;
    burst_valid_o <= rst_ni && (offer || (burst_valid_o && !burst_ready_i));
  end
endmodule
