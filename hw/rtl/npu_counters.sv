// SPDX-License-Identifier: MIT
// Each unit's progress through the job, the times of its last commands, and the counters.
module npu_counters
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int BusBytes = 8
) (
    input logic        clk_i,
    input logic        zero_i,
    input logic        active_i,
    input logic        clearing_i,
    input logic [ 4:0] clear_row_i,

    input  logic [Units-1:0]      dispatch_i,
    input  logic [Units-1:0]      waiting_i,
    input  logic [Units-1:0]      begin_i,
    input  logic [Units-1:0]      end_i,
    output progress_t [Units-1:0] finished_o,
    output logic [Units-1:0]      busy_o,
    output logic                  all_finished_o,

    input  logic [1:0]        read_beats_i,
    input  logic              write_beat_i,
    input  logic [5:0]        lane_steps_i,
    input  logic              tlb_miss_i,
    input  logic              bank_conflict_i,
    input  logic              dma_conflict_i,
    output logic [15:0][31:0] counters_o,

    input  logic [ 6:0] stamp_index_i,  // unit, then slot
    output logic [63:0] stamp_o         // end, then start
);
  logic [5:0] increments[16];
  logic [Units-1:0] idle;
  logic [63:0] stamps[Units];

  for (genvar u = 0; u < Units; u++) begin : g_unit
    logic [StampBits-1:0] start_times[StampSlots], end_times[StampSlots];
    logic [StampBits-1:0] now;
    progress_t dispatched_q, begun_q, finished_q;

    assign now = clearing_i ? '0 : StampBits'(counters_o[CounterCycles]);
    assign busy_o[u] = begun_q != finished_q;
    assign idle[u] = dispatched_q == finished_q;
    assign increments[int'(CounterWeightBusy)+u] = 6'(busy_o[u]);
    assign increments[int'(CounterWeightStall)+u] = 6'(waiting_i[u] && !busy_o[u]);
    assign finished_o[u] = finished_q;
    assign stamps[u] = {32'(end_times[stamp_index_i[4:0]]), 32'(start_times[stamp_index_i[4:0]])};

    always_ff @(posedge clk_i) begin
      if (begin_i[u] || clearing_i) start_times[clearing_i?clear_row_i : begun_q[4:0]] <= now;
      if (end_i[u] || clearing_i) end_times[clearing_i?clear_row_i : finished_q[4:0]] <= now;
    end

    always_ff @(posedge clk_i) begin
      dispatched_q <= active_i ? dispatched_q + progress_t'(dispatch_i[u]) : '0;
      begun_q <= active_i ? begun_q + progress_t'(begin_i[u]) : '0;
      finished_q <= active_i ? finished_q + progress_t'(end_i[u]) : '0;
    end
  end

  assign all_finished_o = &idle;
  assign stamp_o = stamps[stamp_index_i[6:5]];

  assign increments[CounterCycles] = 6'd1;
  assign increments[CounterReadBytes] = 6'(read_beats_i) * 6'(BusBytes);
  assign increments[CounterWriteBytes] = write_beat_i ? 6'(BusBytes) : '0;
  assign increments[CounterLaneSteps] = lane_steps_i;
  assign increments[CounterTlbMisses] = 6'(tlb_miss_i);
  assign increments[CounterBankConflicts] = 6'(bank_conflict_i);
  assign increments[CounterDmaConflicts] = 6'(dma_conflict_i);
  assign increments[CounterCommands] = 6'(|dispatch_i);

  for (genvar i = 0; i < 16; i++) begin : g_counter
    logic [5:0] increment_q;
    logic [31:0] count_q;

    assign counters_o[i] = count_q;

    always_ff @(posedge clk_i) begin
      increment_q <= increments[i];
      if (zero_i) count_q <= '0;
      else if (active_i) count_q <= count_q + 32'(increment_q);
    end
  end
endmodule
