// SPDX-License-Identifier: MIT
// The read channels, against any slave that returns the beats of accepted bursts in order.
`include "rules.svh"

module npu_axi_read_proof
  import npu_spec_pkg::*;
  import npu_pkg::*;
  import npu_formal_pkg::*;
#(
    parameter int BusBytes = 8
) (
    input logic                    clk_i,
    input logic                    rst_ni,
    input logic                    running_i,
    input logic                    load_yields_i,
    input logic   [           3:0] burst_valid_i,
    input burst_t [           3:0] bursts_i,
    input logic                    arready_i,
    input logic                    rvalid_i,
    input logic   [8*BusBytes-1:0] rdata_i,
    input logic                    rerror_i,
    input logic   [           5:0] beat_ready_i
);
  `FIRST_CYCLE

  localparam int SlotBits = $clog2(OpenBursts);

  typedef logic [SlotBits:0] number_t;  // of a burst
  typedef logic [SlotBits-1:0] slot_t;
  typedef logic [5:0] position_t;  // of a beat among all beats

  logic idle_o, arvalid_o, rready_o, new_burst;
  logic [3:0] burst_ready_o, taken;
  logic [PhysicalBits-1:0] araddr_o;
  logic [7:0] arlen_o;
  burst_t burst_i[4];

  for (genvar i = 0; i < 4; i++) begin : g_requester
    assign burst_i[i] = bursts_i[i];
  end
  assign taken = burst_valid_i & burst_ready_o;

  npu_axi_read #(
      .BusBytes(BusBytes)
  ) dut (
      .*,
      .error_o(),
      .beat_valid_o(),
      .beat_chip_o(),
      .beat_mask_o(),
      .beat_data_o(),
      .beat_ends_command_o(),
      .beat_is_signed_o(),
      .beat_halves_o(),
      .beat_zero_point_o(),
      .beats_taken_o()
  );

  npu_address_rules #(
      .BusBytes(BusBytes)
  ) u_rules (
      .clk_i,
      .rst_ni,
      .running_i,
      .taken_i(taken != '0),
      .burst_i(bursts_i[{taken[3] || taken[2], taken[3] || taken[1]}]),
      .valid_i(arvalid_o),
      .ready_i(arready_i),
      .address_i(araddr_o),
      .length_i(arlen_o),
      .new_o(new_burst)
  );

  // The slave: the bursts it has seen, and how far it has come through them.
  logic [OpenBursts-1:0][3:0] lengths_q;
  position_t [OpenBursts-1:0] starts_q;
  position_t next_start_q;
  number_t seen_q, served_q, accepted;
  logic [3:0] beat_q;

  assign accepted = seen_q - number_t'(arvalid_o && !new_burst);

  always_ff @(posedge clk_i) begin
    if (new_burst) begin
      lengths_q[slot_t'(seen_q)] <= arlen_o[3:0];
      starts_q[slot_t'(seen_q)] <= next_start_q;
      next_start_q <= next_start_q + position_t'(arlen_o) + 1'b1;
      seen_q <= seen_q + 1'b1;
    end
    if (rvalid_i && rready_o) begin
      beat_q <= beat_q + 1'b1;
      if (beat_q == lengths_q[slot_t'(served_q)]) {served_q, beat_q} <= {served_q + 1'b1, 4'd0};
    end
    if (!rst_ni) {seen_q, served_q, beat_q, next_start_q} <= '0;
  end

  `ASSUME(!rvalid_i || served_q != accepted)

  `RULE(OneAtATime, (taken & (taken - 1'b1)) == '0)
  `RULE(AtMost32Open, number_t'(seen_q - served_q) <= OpenBursts)
  `RULE(IdleWhenDone, !idle_o || (!arvalid_o && served_q == seen_q))

  // The engine's queue of bursts mirrors the slave's, and is behind by the beats that it buffers.
  number_t retired, queued;
  position_t arrived_q, taken_q;
  logic [4:0] stored;

  always_ff @(posedge clk_i) begin
    arrived_q <= rst_ni ? arrived_q + position_t'(rvalid_i && rready_o) : '0;
    taken_q <= rst_ni ? taken_q + position_t'(dut.take) : '0;
  end

  function automatic position_t start_of(number_t number);
    return number == seen_q ? next_start_q : starts_q[slot_t'(number)];
  endfunction

  assign retired = dut.u_beats.u_bursts.read_q - number_t'(dut.tag_valid);
  assign queued = seen_q - retired;
  assign stored = dut.counts[0];

  `LEMMA(Recorded, dut.record_q == new_burst && dut.u_beats.u_bursts.write_q == seen_q)
  `LEMMA(Flagged, dut.u_beats.u_bursts.any_q == (dut.u_beats.u_bursts.read_q != seen_q))
  `LEMMA(BurstShort, !arvalid_o || within_16_beats(dut.burst_q, BusBytes))
  `LEMMA(BurstShown,
         !arvalid_o || (dut.burst_q.address == dut.g_port[0].address_q &&
                        dut.burst_q.bytes_last == dut.g_port[0].bytes_last_q))
  `LEMMA(OpenCounted,
         queued <= OpenBursts && dut.open_q <= OpenBursts && dut.open_q == queued + new_burst)
  `LEMMA(ServedInRange,
         number_t'(served_q - retired) + 7'(arvalid_o && !new_burst) <= 7'(queued))
  `LEMMA(ServedBeat, served_q == accepted ? beat_q == '0 : beat_q <= lengths_q[slot_t'(served_q)])
  `LEMMA(Head,
         dut.tag_valid ? queued != '0 && dut.u_beats.beat_q <= dut.u_beats.head.last_beat &&
                         dut.u_beats.head.last_beat == lengths_q[slot_t'(retired)]
                       : dut.u_beats.beat_q == '0)
  `LEMMA(Arrived, arrived_q == position_t'(start_of(served_q) + beat_q))
  `LEMMA(Taken, taken_q == position_t'(start_of(retired) + dut.u_beats.beat_q))
  `LEMMA(Buffered, stored <= 16 && arrived_q == position_t'(taken_q + stored))

  for (genvar s = 0; s < OpenBursts; s++) begin : g_slot
    localparam int BeatBits = $clog2(BusBytes);

    logic open;
    position_t next_start;

    assign open = slot_t'(s - retired) < queued;
    assign next_start = slot_t'(s + 1) == slot_t'(seen_q) ? next_start_q : starts_q[slot_t'(s+1)];

    `LEMMA(Mirrored, !open || dut.u_beats.u_bursts.memory[s][BeatBits+:4] == lengths_q[s])
    `LEMMA(Chained, !open || next_start == position_t'(starts_q[s] + lengths_q[s] + 1'b1))
  end
endmodule
