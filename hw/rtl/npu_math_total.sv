// SPDX-License-Identifier: MIT
// Adds up the products of all lanes over a window, or takes their maximum, and may then turn the
// total into a mantissa and an exponent. That takes a stage for each level of the tree, and five
// more.
module npu_math_total
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int MathLanes = 8
) (
    input logic     clk_i,
    input logic     rst_ni,
    input logic     active_i,
    input logic     maximizes_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input routine_t routine_i,

    input logic                       fire_i,
    input logic                       emit_i,
    input logic [MathLanes-1:0][63:0] products_i,  // of which FactorBits count
    /* verilator lint_on UNUSEDSIGNAL */

    output logic [31:0] value_o,    // the total, or its 32 bits from the highest one down
    output logic [ 5:0] exponent_o  // the number of that bit
);
  localparam int Levels = $clog2(MathLanes);
  localparam int NodeBits = FactorBits + Levels;

  typedef logic [NodeBits-1:0] node_t;

  node_t [MathLanes-1:1] nodes_q;  // node n joins nodes 2n and 2n + 1, or two products
  logic [Levels:0] fire_q;
  logic [Levels-1:0] emit_q;
  logic [1:0] fresh_q;
  logic [32:0] low_q;  // the total's low half and its carry, a cycle before the high half
  logic signed [NodeBits-33:0] high_term_q;
  logic [63:0] total_q;
  logic [46:0] coarse_q;
  logic [34:0] fine_q;
  logic [1:0] coarse_zeros_q;
  logic [3:0] fine_zeros_q;

  always_ff @(posedge clk_i) begin
    if (active_i) begin
      automatic logic normalizes = routine_i.normalizes;
      automatic logic [5:0] zeros;
      automatic logic [34:0] last = fine_q;
      automatic logic [46:0] middle = coarse_q;
      automatic logic [63:0] first = total_q;
      automatic node_t [2*MathLanes-1:1] nodes;

      zeros[1] = normalizes && last[34:33] == '0;
      if (zeros[1]) last <<= 2;
      zeros[0] = normalizes && !routine_i.by_fours && !last[34];
      if (zeros[0]) last <<= 1;
      value_o <= last[34:3];
      exponent_o <= ~{fine_zeros_q, zeros[1:0]};

      zeros[3] = normalizes && middle[46:39] == '0;
      if (zeros[3]) middle <<= 8;
      zeros[2] = normalizes && middle[46:43] == '0;
      if (zeros[2]) middle <<= 4;
      fine_q <= middle[46:12];
      fine_zeros_q <= {coarse_zeros_q, zeros[3:2]};

      zeros[5] = !normalizes || first[63:32] == '0;
      if (zeros[5]) first <<= 32;
      zeros[4] = normalizes && first[63:48] == '0;
      if (zeros[4]) first <<= 16;
      coarse_q <= first[63:17];
      coarse_zeros_q <= zeros[5:4];

      for (int n = 1; n < MathLanes; n++) nodes[n] = nodes_q[n];
      for (int l = 0; l < MathLanes; l++) begin
        nodes[MathLanes+l] = emit_i && !maximizes_i && 3'(l) > routine_i.last_lane ? '0
            : NodeBits'($signed(products_i[l][FactorBits-1:0]));
      end
      if (fire_q[Levels]) begin
        automatic logic [31:0] high = fresh_q[1] ? routine_i.start_high : total_q[63:32];
        total_q <= {high + 32'(high_term_q) + 32'(low_q[32]), low_q[31:0]};
      end
      if (fire_q[Levels-1]) begin
        low_q <= {1'b0, nodes[1][31:0]} + {1'b0, fresh_q[0] ? routine_i.start_low : low_q[31:0]};
      end
      high_term_q <= nodes[1][NodeBits-1:32];
      for (int n = 1; n < MathLanes; n++) begin
        automatic node_t left = nodes[2*n], right = nodes[2*n+1], sum = left + right;
        automatic logic [15:0] larger = left[15:0] > right[15:0] ? left[15:0] : right[15:0];
        nodes_q[n] <= maximizes_i ? NodeBits'(larger) : sum;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      fire_q  <= '0;
      fresh_q <= '1;
    end else if (active_i) begin
      if (fire_q[Levels-1]) fresh_q[0] <= emit_q[Levels-1];
      fresh_q[1] <= fresh_q[0];
      fire_q <= {fire_q[Levels-1:0], fire_i};
      emit_q <= Levels'({emit_q, emit_i});
    end
  end
endmodule
