// SPDX-License-Identifier: MIT
// Zero skipping. Each step brings two operands for each of 16 slots, and a lane multiplies one
// operand a cycle.
//
// The operands wait in a small RAM for each slot; only the marks of the non-zero ones move. In the
// widest shape each lane serves one slot. In the narrower ones, two or four neighbouring lanes
// multiply the same operand by different channels' weights, and serve as many slots between them,
// which evens out their work.
//
// A lane takes its oldest mark within a window of steps, so it may run ahead of the others, but not
// past the end of the sum. The oldest step leaves the window once no lane has two marks left in it.
module npu_skipper
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Pixels = 1,
    parameter int WordBytes = 16,
    parameter int RowBits = 9,
    parameter int Depth = 32
) (
    input logic     clk_i,
    input logic     rst_ni,
    /* verilator lint_off UNUSEDSIGNAL */
    input compute_t command_i,
    input pace_t    pace_i,
    /* verilator lint_on UNUSEDSIGNAL */

    input  logic reserve_i,  // the sequencer has issued a step
    output logic room_o,     // with a margin, so that it may be registered

    input logic                                         valid_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input step_t                                        step_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input logic [Pixels-1:0][StepBytes*OperandBits-1:0] operands_i,
    input logic [StepBytes-1:0]                         nonzero_i,

    output token_t                                   token_o,
    output logic [Lanes-1:0][RowBits-1:0]            row_o,
    output logic [Lanes-1:0][Pixels*OperandBits-1:0] operands_o,
    output logic [LaneBits:0]                        working_o  // lanes
);
  localparam int Window = 4;
  localparam int SharedWindow = 2;  // where lanes serve several slots, each step holds more

  typedef logic [$clog2(Depth)-1:0] index_t;
  typedef logic [Lanes-1:0] slots_t;
  typedef logic [Pixels*OperandBits-1:0] pixels_t;
  typedef struct packed {
    token_t token;
    logic   ends_sum;
    slots_t second;
    slots_t first;
  } marks_t;
  // The same, in the form that is the quickest to decide on.
  typedef struct packed {
    token_t token;
    logic   ends_sum;
    slots_t any;
    slots_t both;
    slots_t first;
  } waiting_t;

  logic by_twos_q, by_fours_q;  // slots are shared at least so

  // The slots that share their lanes with a lower one of the given slots.
  function automatic slots_t behind(slots_t slots);
    return (by_twos_q ? slots << 8 : '0) | (by_fours_q ? slots << 4 | slots << 12 : '0);
  endfunction

  // The given slots, and all that share their lanes.
  function automatic slots_t sharing(slots_t slots);
    return slots | behind(slots) | (by_twos_q ? slots >> 8 : '0) |
           (by_fours_q ? slots >> 4 | slots >> 12 : '0);
  endfunction

  marks_t arriving, next;
  waiting_t window_q[Window];
  logic [Window-1:0] occupied_q;
  logic next_valid, retire, admit, rested_q, unused_full;
  logic [5:0] turn_last_q;  // the cycles for one pixel's vectors, less one
  logic [6:0] rest_q;  // cycles until the last output has left the accumulators
  index_t write_q, oldest_q, reserved_q;
  slots_t one_each;
  slots_t wrapped;  // the slots before the step's first byte, which come later in the sum

  // Every lane reads a row of parameters.
  assign one_each = ~behind('1);
  assign arriving = '{
          token: step_i.token,
          ends_sum: step_i.ends_sum,
          second: nonzero_i[Lanes+:Lanes],
          first: step_i.token.parameters ? one_each : nonzero_i[0+:Lanes]
      };
  assign room_o = index_t'(reserved_q - oldest_q) < index_t'(Depth - 4);
  assign wrapped = ~({Lanes{1'b1}} << step_i.phase);
  assign retire = occupied_q[0] && (rested_q || !window_q[0].token.emit) &&
                  (window_q[0].both | window_q[0].any & behind(window_q[0].any)) == '0;
  assign admit = next_valid && (retire || !occupied_q[Window-1]);

  npu_fifo #(
      .Width($bits(marks_t)),
      .Depth(Depth)
  ) u_marks (
      .clk_i,
      .rst_ni,
      .push_i (valid_i),
      .data_i (arriving),
      .full_o (unused_full),
      .valid_o(next_valid),
      .data_o (next),
      .pop_i  (admit)
  );

  // Stage 1: each slot's pick, as bit planes.
  slots_t picked_q, picked_second_q, picked_step_q[2];
  index_t picked_base_q;
  token_t picked_token_q, fetched_token_q;

  always_ff @(posedge clk_i) begin
    automatic waiting_t left[Window+1];
    automatic slots_t busy = '0, picked = '0, second = '0, step0 = '0, step1 = '0;
    automatic logic eligible = 1'b1;
    automatic logic [Window-1:0] staying = retire ? occupied_q >> 1 : occupied_q;

    for (int s = 0; s < Window; s++) begin
      automatic slots_t marked, take;
      eligible &= occupied_q[s] && (s < SharedWindow || !by_twos_q);
      marked = window_q[s].any;
      take = eligible ? marked & ~busy & ~(s < SharedWindow ? behind(marked) : '0) : '0;
      busy |= s < SharedWindow - 1 ? sharing(marked) : marked;
      picked |= take;
      second |= take & ~window_q[s].first;
      if (s % 2 == 1) step0 |= take;
      if (s / 2 == 1) step1 |= take;
      left[s] = window_q[s];
      left[s].first &= ~take;
      left[s].both &= ~take;
      left[s].any &= ~take | window_q[s].both;
      eligible &= !window_q[s].ends_sum;
    end
    left[Window] = '{
        next.token, next.ends_sum, next.first | next.second, next.first & next.second, next.first
    };
    for (int s = 0; s < Window; s++) begin
      window_q[s] <= !staying[s] ? left[Window] : retire ? left[s+1] : left[s];
    end
    occupied_q <= admit ? {staying[Window-2:0], 1'b1} : staying;

    picked_q <= picked;
    picked_second_q <= second;
    picked_step_q[0] <= step0;
    picked_step_q[1] <= step1;
    picked_base_q <= oldest_q;
    picked_token_q <= retire ? window_q[0].token : token_t'{fire: occupied_q[0], default: '0};
    fetched_token_q <= picked_token_q;
    token_o <= fetched_token_q;

    write_q <= write_q + index_t'(valid_i);
    oldest_q <= oldest_q + index_t'(retire);
    reserved_q <= reserved_q + index_t'(reserve_i);

    if (!rst_ni) begin
      {occupied_q, write_q, oldest_q, reserved_q, picked_token_q, fetched_token_q, token_o} <= '0;
    end
  end

  // An output is a vector for each group, set and pixel, and they leave one by one. One that
  // is added to something takes two turns in the output lanes.
  always_ff @(posedge clk_i) begin
    automatic logic [2:0] vectors_last = command_i.splits ? {command_i.vectors_last[1:0], 1'b1}
                                                          : command_i.vectors_last;
    turn_last_q <= 6'(vectors_last) << pace_i.bits | 6'(pace_i.pause);
    {by_fours_q, by_twos_q} <= {command_i.shape[1], command_i.shape != '0};
    if (!rst_ni) begin
      {rest_q, rested_q} <= {7'd0, 1'b1};
    end else if (retire && window_q[0].token.emit) begin
      automatic logic doubles = window_q[0].token.pair || command_i.adds;
      rest_q   <= doubles ? {turn_last_q, 1'b1} : 7'(turn_last_q);
      rested_q <= !doubles && turn_last_q == '0;
    end else if (!rested_q) begin
      rest_q   <= rest_q - 1'b1;
      rested_q <= rest_q == 7'd1;
    end
  end

  // Stage 2: each slot that was picked fetches its operand and finds its row. The others give 0.
  typedef struct packed {
    logic [RowBits-1:0] row;  // of the step
    logic [3:0]         more_rows;
    pixels_t            operands;
  } work_t;

  work_t fetched[Lanes];
  logic [LaneBits:0] picks_q;

  for (genvar j = 0; j < Lanes; j++) begin : g_slot
    typedef struct packed {
      logic [RowBits-1:0] row;
      logic               wrapped;
      pixels_t            second;
      pixels_t            first;
    } entry_t;

    (* ram_style = "distributed" *) logic [$bits(entry_t)-1:0] entries[Depth];
    work_t work_q;

    assign fetched[j] = work_q;

    always_ff @(posedge clk_i) begin
      if (valid_i) begin
        automatic entry_t entry;
        entry.row = RowBits'(step_i.weight_row);
        entry.wrapped = wrapped[j];
        for (int p = 0; p < Pixels; p++) begin
          entry.first[p*OperandBits+:OperandBits]  = operands_i[p][j*OperandBits+:OperandBits];
          entry.second[p*OperandBits+:OperandBits] =
              operands_i[p][(Lanes+j)*OperandBits+:OperandBits];
        end
        entries[write_q] <= entry;
      end
    end

    always_ff @(posedge clk_i) begin
      if (picked_q[j]) begin
        automatic entry_t entry =
            entries[picked_base_q+index_t'({picked_step_q[1][j], picked_step_q[0][j]})];
        // Each of a step's words was rotated as a whole.
        automatic logic [1:0] sixteens = WordBytes == Lanes ?
            2'(entry.wrapped) + 2'(picked_second_q[j]) :
            picked_second_q[j] ? 2'd1 : {entry.wrapped, 1'b0};
        work_q <= '{
            row: entry.row,
            more_rows: rows_of({sixteens, 2'(j / 4)}, command_i.shape),
            operands: picked_second_q[j] ? entry.second : entry.first
        };
      end else begin
        work_q <= '0;
      end
    end
  end

  // Stage 3: at most one of the slots that a lane serves is not 0.
  for (genvar l = 0; l < Lanes; l++) begin : g_lane
    logic [RowBits-1:0] row_q;
    pixels_t operands_q;

    assign row_o[l] = row_q;
    assign operands_o[l] = operands_q;

    always_ff @(posedge clk_i) begin
      if (fetched_token_q.fire || fetched_token_q.parameters) begin
        automatic work_t work =
            by_fours_q ? fetched[l/4] | fetched[l/4+4] | fetched[l/4+8] | fetched[l/4+12] :
            by_twos_q ? fetched[l/2] | fetched[l/2+8] : fetched[l];
        row_q <= work.row + RowBits'(work.more_rows);
        operands_q <= work.operands;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    picks_q   <= picked_token_q.fire ? (LaneBits + 1)'($countones(picked_q)) : '0;
    working_o <= by_fours_q ? picks_q << 2 : by_twos_q ? picks_q << 1 : picks_q;
  end
endmodule
