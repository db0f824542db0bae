// SPDX-License-Identifier: MIT
// The reader of coded weights, under any data: it uses only words of the present run, and loses none.
`include "rules.svh"

module npu_code_reader_proof
  import npu_pkg::*;
#(
    parameter  int BusBytes  = 8,
    localparam int BeatBytes = BusBytes == 8 ? 8 : 32,
    localparam int Group     = BusBytes == 8 ? 16 : 32
) (
    input logic                   clk_i,
    input logic                   rst_ni,
    input logic                   beat_valid_i,
    input chip_address_t          beat_chip_i,
    input logic [  BeatBytes-1:0] beat_mask_i,
    input logic [8*BeatBytes-1:0] beat_data_i,
    input logic                   beat_ends_run_i
);
  `FIRST_CYCLE

  localparam int BeatWords = 8 * BeatBytes / Group;

  logic beat_ready_o, step_valid_o, accepted, within_q, used_within_q, shows_weights;
  code_step_t step_o;
  logic [5:0] unread;  // words from the next step's first to the end of the last beat
  int held;

  npu_code_reader #(
      .BeatBytes(BeatBytes),
      .Group(Group)
  ) dut (
      .*,
      .words_o()
  );

  assign accepted = beat_valid_i && beat_ready_o;
  assign unread = dut.write_q - dut.read_q;
  assign held = int'(dut.level_q) + int'(dut.arrived_q);
  assign shows_weights = step_valid_o && (step_o.is_group || step_o.is_batch);

  always_ff @(posedge clk_i) begin
    within_q <= dut.begun_q && 6'(dut.words_q) <= unread;
    used_within_q <= within_q;
  end

  `RULE(NoStaleWords, !shows_weights || used_within_q)
  `RULE(NoWordLost, !(accepted && dut.begun_q) || int'(unread) + BeatWords < 64)
  `RULE(StartsEmpty, !(step_valid_o && step_o.ends_run) || !dut.begun_q)

  `LEMMA(Idle,
         dut.begun_q || {dut.arrived_q, dut.level_q, dut.write_q, dut.closing_q, dut.closed_q} == '0)
  `LEMMA(Closed, !dut.closed_q || (dut.closing_q && dut.arrived_q == '0))
  `LEMMA(Bounded,
         dut.arrived_q <= BeatWords && (!dut.begun_q || dut.words_q <= 8) && dut.level_q >= -8 &&
             (dut.closed_q || held >= 0))
  `LEMMA(Counted,
         !dut.begun_q || dut.overrun ||
             (dut.closing_q ? int'(unread) >= held : int'(unread) == held))
  `LEMMA(Room, !beat_ready_o || (!dut.closing_q && held < 48 && int'(dut.level_q) < 40))
  `LEMMA(Fetched, !dut.fetched_q || (!dut.fetched_step_q.ends_run && (within_q || dut.overrun)))
endmodule
