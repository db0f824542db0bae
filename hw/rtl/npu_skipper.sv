// SPDX-License-Identifier: MIT
// Zero skipping. Each step brings two operands for every lane, which multiplies one a cycle.
//
// The operands wait in a small RAM for each lane; only the marks of the non-zero ones move. A lane
// takes its first mark within a window of steps, so it may run ahead of the others, but not past
// the end of the sum. The oldest step leaves the window once no lane has two marks left in it.
module npu_skipper
  import npu_pkg::*;
#(
    parameter int Lanes   = 16,
    parameter int RowBits = 9
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic reserve_i,  // the sequencer has issued a step
    output logic room_o,     // with a margin, so that it may be registered

    input logic                         valid_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input step_t                        step_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input logic [Lanes*OperandBits-1:0] first_i,
    input logic [Lanes*OperandBits-1:0] second_i,
    input logic [          2*Lanes-1:0] nonzero_i,

    output token_t             token_o,
    output logic [RowBits-1:0] row_o     [Lanes],
    output operand_t           operand_o [Lanes],
    output logic [  Lanes-1:0] working_o
);
  localparam int Window = 4;
  localparam int Depth = 32;

  typedef logic [$clog2(Depth)-1:0] index_t;
  typedef logic [Lanes-1:0] lanes_t;
  typedef struct packed {
    token_t token;
    logic   ends_sum;
    lanes_t second;
    lanes_t first;
  } marks_t;

  marks_t arriving, next, window_q[Window];
  logic [Window-1:0] occupied_q;
  logic next_valid, retire, admit, unused_full;
  index_t write_q, oldest_q, reserved_q;
  lanes_t wrapped;  // the lanes before the step's first byte, which are in the next row

  // Every lane reads a row of parameters.
  assign arriving = '{
          token: step_i.token,
          ends_sum: step_i.ends_sum,
          second: nonzero_i[Lanes+:Lanes],
          first: step_i.token.parameters ? '1 : nonzero_i[0+:Lanes]
      };
  assign room_o = index_t'(reserved_q - oldest_q) < index_t'(Depth - 4);
  assign wrapped = ~({Lanes{1'b1}} << step_i.phase);
  assign retire = occupied_q[0] && (window_q[0].first & window_q[0].second) == '0;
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

  // Each lane's pick, as bit planes.
  lanes_t picked_q, picked_second_q, picked_step_q[2];
  index_t picked_base_q;
  token_t picked_token_q;

  always_ff @(posedge clk_i) begin
    automatic marks_t left[Window+1];
    automatic lanes_t free = '1, second = '0, step0 = '0, step1 = '0;
    automatic logic eligible = 1'b1;
    automatic logic [Window-1:0] staying = retire ? occupied_q >> 1 : occupied_q;

    for (int s = 0; s < Window; s++) begin
      automatic lanes_t take_first, take_second;
      eligible &= occupied_q[s];
      take_first = eligible ? window_q[s].first & free : '0;
      take_second = eligible ? window_q[s].second & free & ~window_q[s].first : '0;
      free &= ~(take_first | take_second);
      second |= take_second;
      if (s % 2 == 1) step0 |= take_first | take_second;
      if (s / 2 == 1) step1 |= take_first | take_second;
      left[s] = window_q[s];
      left[s].first &= ~take_first;
      left[s].second &= ~take_second;
      eligible &= !window_q[s].ends_sum;
    end
    left[Window] = next;
    for (int s = 0; s < Window; s++) begin
      window_q[s] <= !staying[s] ? next : retire ? left[s+1] : left[s];
    end
    occupied_q <= admit ? {staying[Window-2:0], 1'b1} : staying;

    picked_q <= ~free;
    picked_second_q <= second;
    picked_step_q[0] <= step0;
    picked_step_q[1] <= step1;
    picked_base_q <= oldest_q;
    picked_token_q <= retire ? window_q[0].token : token_t'{fire: occupied_q[0], default: '0};
    token_o <= picked_token_q;
    working_o <= picked_token_q.fire ? picked_q : '0;

    write_q <= write_q + index_t'(valid_i);
    oldest_q <= oldest_q + index_t'(retire);
    reserved_q <= reserved_q + index_t'(reserve_i);

    if (!rst_ni) {occupied_q, write_q, oldest_q, reserved_q, picked_token_q, token_o} <= '0;
  end

  for (genvar l = 0; l < Lanes; l++) begin : g_lane
    typedef struct packed {
      logic [RowBits-1:0] row;
      operand_t           second;
      operand_t           first;
    } entry_t;

    (* ram_style = "distributed" *) logic [$bits(entry_t)-1:0] entries[Depth];
    logic [RowBits-1:0] row_q;
    operand_t operand_q;

    assign row_o[l] = row_q;
    assign operand_o[l] = operand_q;

    always_ff @(posedge clk_i) begin
      if (valid_i) begin
        entries[write_q] <= {
          RowBits'(step_i.weight_row) + RowBits'(wrapped[l]),
          second_i[l*OperandBits+:OperandBits],
          first_i[l*OperandBits+:OperandBits]
        };
      end
    end

    always_ff @(posedge clk_i) begin
      if (picked_token_q.fire || picked_token_q.parameters) begin
        automatic entry_t entry =
            entries[picked_base_q+index_t'({picked_step_q[1][l], picked_step_q[0][l]})];
        row_q <= entry.row + RowBits'(picked_second_q[l]);
        operand_q <= (picked_second_q[l] ? entry.second : entry.first) & {OperandBits{picked_q[l]}};
      end
    end
  end
endmodule
