// SPDX-License-Identifier: MIT
// The AXI write channels: reads each beat of a store from the chip and sends it.
// After a fault, bursts that were already issued are completed with their strobes off.
// In the cycles that stores leave spare, it lends their read port out, for aligned words.
module npu_axi_write
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int WordBytes = 16,
    parameter int BusBytes = 8
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  logic running_i,
    output logic idle_o,
    output logic error_o,
    output logic end_o,

    input  logic   burst_valid_i,
    input  burst_t burst_i,
    output logic   burst_ready_o,

    output read_t                 read_o,
    input  logic                  read_ready_i,
    input  logic [8*BusBytes-1:0] read_data_i,
    output logic [           6:0] stamp_index_o,
    input  logic [          63:0] stamp_i,

    input  logic          spare_valid_i,
    input  chip_address_t spare_address_i,
    output logic          spare_ready_o,
    output logic          spare_landed_o,

    output logic                    awvalid_o,
    input  logic                    awready_i,
    output logic [PhysicalBits-1:0] awaddr_o,
    output logic [             7:0] awlen_o,
    output logic                    wvalid_o,
    input  logic                    wready_i,
    output logic [  8*BusBytes-1:0] wdata_o,
    output logic [    BusBytes-1:0] wstrb_o,
    output logic                    wlast_o,
    input  logic                    bvalid_i,
    input  logic                    berror_i
);
  localparam int BufferBeats = 16;

  typedef struct packed {
    logic                valid;
    logic                spare;
    logic                special;
    logic                last;
    logic [BusBytes-1:0] mask;
    logic [6:0]          stamp_index;
  } beat_t;

  logic [$clog2(OpenBursts):0] issued_q, answered_q;
  logic [$clog2(BufferBeats):0] buffered_q;
  logic [OpenBursts-1:0] ends_command_q;
  beat_t request_q, flight_q[ReadLatency], landed;
  logic issue, bursts_full, beat_valid, wants, next, last, special, answer_q, all_open_q;
  logic unused_full;
  chip_address_t chip;
  logic [1:0] unused_halves;
  logic [BusBytes-1:0] mask;

  assign burst_ready_o = running_i && !awvalid_o && !bursts_full && !all_open_q;
  assign issue = burst_valid_i && burst_ready_o;
  assign idle_o = issued_q == answered_q;
  assign wants = beat_valid && !buffered_q[$clog2(BufferBeats)];
  assign next = wants && read_ready_i;
  assign spare_ready_o = !wants && read_ready_i;
  assign spare_landed_o = landed.spare;
  assign landed = flight_q[ReadLatency-1];
  assign stamp_index_o = landed.stamp_index;

  npu_beats #(
      .BusBytes(BusBytes),
      .Depth(2),
      .TagBits(1)
  ) u_beats (
      .clk_i,
      .rst_ni,
      .push_i (issue),
      .burst_i,
      .tag_i  (burst_i.special),
      .full_o (bursts_full),
      .valid_o(beat_valid),
      .chip_o (chip),
      .mask_o (mask),
      .halves_o(unused_halves),
      .last_o (last),
      .tag_o  (special),
      .next_i (next)
  );

  npu_fifo #(
      .Width(9 * BusBytes + 1),
      .Depth(BufferBeats)
  ) u_data (
      .clk_i,
      .rst_ni,
      .push_i (landed.valid),
      .data_i ({landed.last, running_i ? landed.mask : BusBytes'(0),
                landed.special ? (8 * BusBytes)'(stamp_i) : read_data_i}),
      .full_o (unused_full),
      .valid_o(wvalid_o),
      .data_o ({wlast_o, wstrb_o, wdata_o}),
      .pop_i  (wready_i)
  );

  always_ff @(posedge clk_i) begin
    if (issue) begin
      awaddr_o <= burst_i.address & -PhysicalBits'(BusBytes);
      awlen_o <= beats_last_of(burst_i.address[7:0], burst_i.bytes_last, 8'(BusBytes));
      ends_command_q[issued_q[$clog2(OpenBursts)-1:0]] <= burst_i.ends_command;
    end
    if (read_ready_i) begin
      automatic logic spare = spare_valid_i && !wants;
      read_o <= '{wants ? banks_of(chip, BusBytes, WordBytes) : '0, chip, '0};
      if (spare) read_o <= '{banks_of(spare_address_i, 1, WordBytes), spare_address_i, '0};
      request_q <= '{wants, spare, special, last, mask, chip[$clog2(BusBytes)+:7]};
    end
    flight_q[0] <= request_q;
    flight_q[0].valid <= request_q.valid && read_ready_i;
    flight_q[0].spare <= request_q.spare && read_ready_i;
    for (int i = 1; i < ReadLatency; i++) flight_q[i] <= flight_q[i-1];

    awvalid_o <= issue || (awvalid_o && !awready_i);
    issued_q <= issued_q + $bits(issued_q)'(issue);
    // This lags by a cycle, in which AWVALID holds the next burst back.
    all_open_q <= (issued_q ^ answered_q) == $bits(issued_q)'(OpenBursts);
    answered_q <= answered_q + $bits(answered_q)'(answer_q);
    buffered_q <= buffered_q + $bits(buffered_q)'(next) - $bits(buffered_q)'(wvalid_o && wready_i);
    answer_q <= bvalid_i;
    error_o <= bvalid_i && berror_i;
    end_o <= answer_q && ends_command_q[answered_q[$clog2(OpenBursts)-1:0]];

    if (!rst_ni) begin
      {awvalid_o, issued_q, answered_q, buffered_q, answer_q, error_o, end_o} <= '0;
      read_o.banks <= '0;
      {request_q.valid, request_q.spare} <= '0;
      for (int i = 0; i < ReadLatency; i++) {flight_q[i].valid, flight_q[i].spare} <= '0;
    end
  end
endmodule
