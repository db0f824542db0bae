// SPDX-License-Identifier: MIT
// Reads the command stream ahead of use, and hands it on in 64-bit words.
// It asks only for what its buffer has room for, so it never blocks the read channel. The
// queues hold thousands of bytes, so it paces itself, or a job's first data would wait behind them.
module npu_fetch
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int BusBytes = 8
) (
    input logic        clk_i,
    input logic        rst_ni,
    input logic [31:0] address_i,
    input logic [31:0] size_i,

    output lookup_t     lookup_o,
    output logic [31:0] address_o,
    input  logic        grant_i,
    input  mapping_t    mapping_i,

    output logic   burst_valid_o,
    output burst_t burst_o,
    input  logic   burst_ready_i,

    input logic                  fill_i,
    input logic [8*BusBytes-1:0] fill_data_i,

    output logic        word_valid_o,
    output logic [63:0] word_o,
    input  logic        word_ready_i,
    output logic        exhausted_o
);
  localparam int BufferBytes = 2048;
  localparam int RestCycles = 31;  // between bursts

  logic [31:0] left_q;
  logic [11:0] reserved_q;  // bytes asked for and not yet handed on
  logic [$clog2(RestCycles+1)-1:0] rest_q;
  logic [7:0] room, bytes_q;
  logic hit, upper_q, reserved_burst_q, beat_valid, take_word, take_beat, word_taken_q;
  logic unused_full;
  frame_t frame;
  logic [8*BusBytes-1:0] beat;

  assign room = 8'(LineBytes) - 8'(address_o[6:0]);
  assign take_word = beat_valid && (!word_valid_o || word_ready_i);
  assign take_beat = take_word && (BusBytes == 8 || upper_q);
  assign exhausted_o = left_q == '0 && reserved_q == '0 && !word_valid_o;
  assign burst_o = '{
          address: {frame, address_o[PageShift-1:0]},
          bytes_last: bytes_q - 1'b1,
          default: '0
      };

  npu_page_cache u_page (
      .clk_i,
      .rst_ni,
      .want_i (left_q != '0),
      .page_i (address_o[31:PageShift]),
      .hit_o  (hit),
      .frame_o(frame),
      .lookup_o,
      .grant_i,
      .mapping_i
  );

  npu_fifo #(
      .Width(8 * BusBytes),
      .Depth(BufferBytes / BusBytes)
  ) u_buffer (
      .clk_i,
      .rst_ni,
      .push_i (fill_i),
      .data_i (fill_data_i),
      .full_o (unused_full),
      .valid_o(beat_valid),
      .data_o (beat),
      .pop_i  (take_beat)
  );

  // Block RAM answers too late for the look-up of a region's base.
  always_ff @(posedge clk_i) begin
    if (take_word) word_o <= upper_q ? beat[8*BusBytes-1-:64] : beat[63:0];
    {reserved_burst_q, word_taken_q} <= {burst_valid_o, rst_ni && take_word};
    word_valid_o <= rst_ni && (take_word || (word_valid_o && !word_ready_i));
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      address_o <= address_i;
      left_q <= size_i;
      reserved_q <= '0;
      rest_q <= '0;
      burst_valid_o <= 1'b0;
      upper_q <= 1'b0;
    end else begin
      if (!burst_valid_o) begin
        if (rest_q != '0) rest_q <= rest_q - 1'b1;
        bytes_q <= left_q < 32'(room) ? left_q[7:0] : room;
        burst_valid_o <= left_q != '0 && hit && reserved_q <= 12'(BufferBytes - LineBytes) &&
                         rest_q == '0;
      end else if (burst_ready_i) begin
        burst_valid_o <= 1'b0;
        rest_q <= $bits(rest_q)'(RestCycles);
        address_o <= address_o + 32'(bytes_q);
        left_q <= left_q - 32'(bytes_q);
      end
      reserved_q <= reserved_q + (burst_valid_o && !reserved_burst_q ? 12'(bytes_q) : '0)
                               - (word_taken_q ? 12'd8 : '0);
      if (take_word) upper_q <= !upper_q;
    end
  end
endmodule
