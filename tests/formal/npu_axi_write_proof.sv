// SPDX-License-Identifier: MIT
// The write channels, against any slave that answers a burst only after its address and data.
`include "rules.svh"

module npu_axi_write_proof
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int BusBytes = 8
) (
    input logic                    clk_i,
    input logic                    rst_ni,
    input logic                    running_i,
    input logic                    burst_valid_i,
    input burst_t                  burst_i,
    input logic                    read_ready_i,
    input logic   [8*BusBytes-1:0] read_data_i,
    input logic   [          63:0] stamp_i,
    input logic                    spare_valid_i,
    input chip_address_t           spare_address_i,
    input logic                    awready_i,
    input logic                    wready_i,
    input logic                    bvalid_i,
    input logic                    berror_i,

    // The solver picks a beat to follow, so what holds for that one holds for all.
    input logic       pick_i,
    input logic [3:0] picked_beat_i
);
  `FIRST_CYCLE

  typedef logic [6:0] count_t;

  logic idle_o, burst_ready_o, awvalid_o, wvalid_o, wlast_o, new_burst;
  logic [PhysicalBits-1:0] awaddr_o;
  logic [7:0] awlen_o;
  logic [8*BusBytes-1:0] wdata_o;
  logic [BusBytes-1:0] wstrb_o;

  npu_axi_write #(
      .WordBytes(2 * BusBytes),
      .BusBytes(BusBytes)
  ) dut (
      .*,
      .error_o(),
      .end_o(),
      .read_o(),
      .spare_ready_o(),
      .spare_landed_o(),
      .stamp_index_o()
  );

  npu_address_rules #(
      .BusBytes(BusBytes)
  ) u_rules (
      .clk_i,
      .rst_ni,
      .running_i,
      .taken_i(burst_valid_i && burst_ready_o),
      .burst_i,
      .valid_i(awvalid_o),
      .ready_i(awready_i),
      .address_i(awaddr_o),
      .length_i(awlen_o),
      .new_o(new_burst)
  );

  // Beats that AW has shown and W has not sent, and bursts that B has not answered.
  count_t owed, owed_q, open, open_q;
  count_t ahead_q;  // beats to send before the followed one
  logic following_q, wants_last_q, stalled_q, sent;
  logic [9*BusBytes:0] beat_q;

  assign owed = owed_q + (new_burst ? count_t'(awlen_o) + 1'b1 : '0);
  assign open = open_q + count_t'(new_burst);
  assign sent = wvalid_o && wready_i;

  always_ff @(posedge clk_i) begin
    owed_q <= owed - count_t'(sent);
    open_q <= open - count_t'(bvalid_i);
    stalled_q <= wvalid_o && !wready_i;
    beat_q <= {wlast_o, wstrb_o, wdata_o};
    if (following_q) begin
      ahead_q <= ahead_q - count_t'(sent);
      following_q <= !(sent && ahead_q == '0);
    end else if (new_burst && pick_i && picked_beat_i <= awlen_o) begin
      ahead_q <= owed_q + count_t'(picked_beat_i) - count_t'(sent);
      wants_last_q <= picked_beat_i == awlen_o;
      following_q <= 1'b1;
    end
    if (!rst_ni) {owed_q, open_q, stalled_q, following_q} <= '0;
  end

  `ASSUME(!bvalid_i || (open > count_t'(awvalid_o) && (open > 1 || owed == '0)))

  `RULE(DataHeld, !stalled_q || (wvalid_o && {wlast_o, wstrb_o, wdata_o} == beat_q))
  `RULE(DataAfterAddress, !wvalid_o || owed_q != '0)
  `RULE(LastBeatMarked, !(following_q && ahead_q == '0 && wvalid_o) || wlast_o == wants_last_q)
  `RULE(AtMost32Open, open <= OpenBursts)
  `RULE(IdleWhenDone, !idle_o || (open == '0 && owed == '0 && !awvalid_o && !wvalid_o))

  // The owed beats lie, oldest first, in the data queue, the read pipeline and the burst queue.
  logic [4:0] stored;
  logic [1:0] queued;
  logic [3:0] lengths[2], newest_length;
  count_t buffered, total;
  logic followed_last;

  logic [5:0] unanswered;

  assign unanswered = dut.issued_q - dut.answered_q;
  assign stored = dut.u_data.write_q - dut.u_data.read_q;
  assign queued = dut.u_beats.u_bursts.write_q - dut.u_beats.u_bursts.read_q;
  assign newest_length = queued == 2 ? lengths[1] : lengths[0];
  for (genvar i = 0; i < 2; i++) begin : g_queued
    assign lengths[i] =
        dut.u_beats.u_bursts.memory[1'(dut.u_beats.u_bursts.read_q+i)][$clog2(BusBytes)+:4];
  end

  always_comb begin
    followed_last = wlast_o;
    total = count_t'(wvalid_o);
    if (ahead_q >= total) begin
      followed_last = dut.u_data.memory[4'(dut.u_data.read_q+ahead_q-total)][9*BusBytes];
    end
    total += count_t'(stored);
    for (int i = ReadLatency - 1; i >= 0; i--) begin
      if (ahead_q >= total) followed_last = dut.flight_q[i].last;
      total += count_t'(dut.flight_q[i].valid);
    end
    if (ahead_q >= total) followed_last = dut.request_q.last;
    total += count_t'(dut.request_q.valid);
    buffered = total;
    for (int i = -1; i < 2; i++) begin
      automatic logic present = i < 0 ? dut.beat_valid : queued > i;
      automatic logic [3:0] length = i < 0 ? dut.u_beats.head.last_beat - dut.u_beats.beat_q
                                           : lengths[i==1];
      if (ahead_q >= total) followed_last = ahead_q == total + count_t'(length);
      if (present) total += count_t'(length) + 1'b1;
    end
  end

  `LEMMA(Bounded, stored <= 16 && queued <= 2 && buffered <= 16)
  `LEMMA(Counted, buffered == dut.buffered_q && total == owed)
  `LEMMA(Newest, !new_burst || (queued != '0 && newest_length == awlen_o))
  `LEMMA(Head,
         dut.beat_valid ? dut.u_beats.beat_q <= dut.u_beats.head.last_beat
                        : dut.u_beats.beat_q == '0)
  `LEMMA(Followed, !following_q || (ahead_q < owed_q && followed_last == wants_last_q))
  `LEMMA(OpenCounted, unanswered <= OpenBursts && count_t'(unanswered) == open + dut.answer_q)
  `LEMMA(AllOpen, unanswered < OpenBursts || dut.all_open_q || awvalid_o)
  `LEMMA(DataFlags, dut.u_data.any_q == (stored != '0))
  `LEMMA(BurstFlags, dut.u_beats.u_bursts.any_q == (queued != '0) && dut.bursts_full == (queued == 2))
  `LEMMA(OpenWhileOwed, open != '0 || (owed == '0 && !awvalid_o))
endmodule
