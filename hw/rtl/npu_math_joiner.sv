// SPDX-License-Identifier: MIT
// Hands the output lanes' sums to the math lanes, a few in each beat.
//
// The array multiplies bytes, so a sum of 16-bit values comes in parts, of which the second counts
// 256 times. With JOINS the parts lie in neighbouring columns, and with SPLITS in consecutive
// vectors.
module npu_math_joiner
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Columns   = 16,
    parameter int MathLanes = 8
) (
    input logic     clk_i,
    input logic     rst_ni,
    input logic     active_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input compute_t command_i,
    /* verilator lint_on UNUSEDSIGNAL */

    input vector_token_t                     token_i,
    input logic          [Columns-1:0][31:0] sums_i,    // held for all of the vector's beats
    /* verilator lint_off UNUSEDSIGNAL */
    input logic [MathLanes-1:0][63:0] scales_i,  // of the beat's channels
    /* verilator lint_on UNUSEDSIGNAL */

    output vector_token_t                 token_o,
    output scaled_sum_t   [MathLanes-1:0] sums_o
);
  localparam int Beats = Columns / MathLanes;
  localparam int BeatBits = $clog2(Beats);
  localparam int PartBits = 41;

  typedef logic [BeatBits-1:0] beat_t;

  vector_token_t held_q, chosen_q, joined_q;
  beat_t position_q, chosen_beat_q;  // a beat with JOINS takes two positions
  logic [MathLanes-1:0][31:0] firsts_q, seconds_q;
  scale_t [MathLanes-1:0] scales_q;
  logic is_high_q, chosen_is_low_q, joined_is_low_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {chosen_q, joined_q, token_o, position_q, is_high_q} <= '0;
    end else if (active_i) begin
      automatic vector_token_t token = position_q == '0 ? token_i : held_q;
      automatic logic is_last = !token.emit || &(position_q | beat_t'(command_i.joins));

      token_o <= joined_is_low_q ? '0 : joined_q;
      {joined_q, joined_is_low_q} <= {chosen_q, chosen_is_low_q};
      chosen_q <= is_last ? token : vector_token_t'{fire: 1'b1, emit: 1'b1, default: '0};
      chosen_beat_q <= position_q;
      chosen_is_low_q <= command_i.splits && !is_high_q;
      held_q <= token;
      position_q <= is_last ? '0 : (position_q | beat_t'(command_i.joins)) + 1'b1;
      if (token.emit && is_last) is_high_q <= command_i.splits && !is_high_q;
    end
  end

  always_ff @(posedge clk_i) begin
    if (active_i) begin
      // The columns of one beat with JOINS, or of two without.
      automatic logic [2*MathLanes-1:0][31:0] sums =
          sums_i[2*MathLanes*(32'(position_q)/2)+:2*MathLanes];

      for (int l = 0; l < MathLanes; l++) begin
        firsts_q[l]  <= command_i.joins ? sums[2*l] : position_q[0] ? sums[MathLanes+l] : sums[l];
        seconds_q[l] <= command_i.joins ? sums[2*l+1] : '0;
        scales_q[l]  <= scale_t'(scales_i[l]);
      end
    end
  end

  for (genvar l = 0; l < MathLanes; l++) begin : g_lane
    (* ram_style = "distributed" *) logic [PartBits-1:0] low_parts[Beats];
    logic signed [PartBits-1:0] part_q, low_part_q;
    scale_t scale_q;
    scaled_sum_t sum_q;

    assign sums_o[l] = sum_q;

    always_ff @(posedge clk_i) begin
      if (active_i) begin
        automatic logic [7:0] lowest = command_i.is_long ? scale_q.multiplier[23:16] : '0;
        automatic logic [FactorBits-1:0] sum = FactorBits'(low_part_q) +
            (command_i.splits ? FactorBits'({part_q, lowest}) : FactorBits'(part_q));
        automatic logic [PartBits-1:0] part =
            PartBits'($signed(firsts_q[l])) + PartBits'($signed({seconds_q[l], 8'b0}));

        sum_q <= '{
            shift: scale_q.shift,
            multiplier: {command_i.is_long ? 15'd0 : scale_q.multiplier[30:16],
                         scale_q.multiplier[15:0]},
            sum: command_i.is_long ? sum : FactorBits'($signed(sum[31:0]))
        };
        low_part_q <= command_i.splits ? low_parts[chosen_beat_q] : '0;
        if (chosen_is_low_q && chosen_q.emit) low_parts[chosen_beat_q] <= part;
        part_q  <= part;
        scale_q <= scales_q[l];
      end
    end
  end
endmodule
