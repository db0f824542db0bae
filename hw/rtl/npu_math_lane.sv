// SPDX-License-Identifier: MIT
// One lane of the math unit. A lap makes R = X x Y / 2^shift + Z, rounded and saturated.
//
// A value's two registers, R and V, travel down the pipeline with it, so a lane has no register
// file and no hazards. The stages stand here from the last to the first, which spares the simulator
// a copy of each register.
module npu_math_lane
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int DspBits = 25,
    parameter int RowBits = 9
) (
    input logic clk_i,
    input logic active_i,
    input logic routine_i,  // or else it rescales sums

    input logic [1:0] alignment_i,  // of a new value, or all ones for one that returns
    input value_t     a_i,
    input value_t     b_i,

    input  index_control_t               index_i,
    input  logic           [RowBits-1:0] first_row_i,
    output logic           [RowBits-1:0] row_o,       // LapAddressed
    input  logic           [       143:0] entries_i,   // LapAnswered: 16 weights
    input  logic                         segment_i,   // LapAnswered: an entry is a segment

    input operand_control_t operand_i,
    input scaled_sum_t      sum_i,       // LapLookedUp
    input rounding_t        rounding_i,  // LapOperands
    input clamp_t           clamp_i,

    output logic [63:0] product_o,
    output logic [31:0] result_o,
    output logic [15:0] clamped_o
);
  localparam int Cut = DspBits - 1;  // the bits of X that go to a DSP's wider input
  localparam int Low = 17;  // and those of Y that go to the other

  logic [LapLookedUp:LapLoaded][31:0] r_q, v_q;
  logic [LapResult:LapOperands][31:0] kept_q;
  logic [LapShifted:LapOperands][31:0] z_q;
  logic [LapProduct:LapOperands][5:0] shift_q;
  logic [LapLookedUp:LapLoaded+1][8:0] fraction_q;
  logic [LapAnswered:LapAddressed][1:0] word_q;
  logic [8:0] index_q;
  logic [31:0] entry_q, addend_q;
  logic signed [FactorBits-1:0] x_q;
  logic signed [31:0] y_q;
  logic below_zero_q;  // X is the fraction of a negative R
  logic [Cut+Low-1:0] low_low_q, low_low2_q;
  logic signed [Cut+32-Low:0] low_high_q, low_high2_q;
  logic signed [FactorBits-Cut+Low:0] high_low_q, high_low2_q;
  logic [63-Cut-Low:0] high_high_q, high_high2_q;
  logic [2:0] nudge_q, nudge2_q;
  logic [LapShifted:LapOperands+1] carries_q;
  logic [63:0] outer_q;
  logic [63-Low:0] inner_q;
  logic [48:0] coarse_q;
  logic [3:0] fine_shift_q;
  logic [33:0] doubled_q, offset_q;
  logic [2:0] sign_q, overflow_q;

  function automatic logic [31:0] choose(math_source_e source, logic [31:0] r, logic [31:0] v,
                                         logic [31:0] common, logic [31:0] other);
    return source[1] ? (source[0] ? other : common) : source[0] ? v : r;
  endfunction

  always_ff @(posedge clk_i) begin
    // From the operands to the result.
    if (active_i) begin
      automatic logic high = result_o[30:16] != '0 || result_o[15:0] > clamp_i.max;
      automatic logic low = result_o[31] || (result_o[30:16] == '0 && result_o[15:0] < clamp_i.min);
      automatic logic negative = overflow_q[2] ? sign_q[2] : offset_q[33];
      automatic logic saturates = overflow_q[2] || offset_q[32:31] != {2{offset_q[33]}};
      automatic logic [36:0] middle = 37'(coarse_q >> {fine_shift_q[3:2], 2'b0});
      automatic logic [33:0] fine = 34'(middle >> fine_shift_q[1:0]);
      automatic logic [15:0] beyond =
          (coarse_q[48:33] ^ {16{sign_q[0]}}) & 16'hffff << fine_shift_q;
      automatic logic overflow =
          shift_q[LapProduct][5:4] == '0 && product_o[62:48] != {15{product_o[63]}};
      automatic logic signed [64:0] doubled = {product_o, 1'b0};
      automatic logic is_negative = (x_q[FactorBits-1] || below_zero_q) != y_q[31];
      automatic logic twice = rounding_i.twice && shift_q[LapOperands][5];
      automatic logic lowers = rounding_i.lowers || (rounding_i.lowers_negative && is_negative);

      clamped_o <= (low ? clamp_i.min : high ? clamp_i.max : result_o[15:0]) ^ clamp_i.flip;
      result_o <= saturates ? {negative, {31{!negative}}} : offset_q[31:0];
      offset_q <= 34'((35'($signed(doubled_q)) +
                       35'($signed({z_q[LapShifted], carries_q[LapShifted]}))) >> 1);

      // Shift by sixteens, by fours and by ones, keeping only what can survive saturation.
      overflow_q <= {overflow_q[1], overflow_q[0] || beyond != '0, overflow};
      sign_q <= {sign_q[1:0], product_o[63]};
      doubled_q <= fine;
      coarse_q <= 49'(doubled >>> {shift_q[LapProduct][5:4], 4'b0});
      fine_shift_q <= shift_q[LapProduct][3:0];

      // The nudge is 2^30 with the product's sign if it rounds twice, less 1 if it is lowered.
      product_o <= {outer_q[63:Low] + inner_q, outer_q[Low-1:0]};
      outer_q <= {high_high2_q, low_low2_q} + {{33{nudge2_q[2]}}, nudge2_q[1], {30{nudge2_q[0]}}};
      inner_q <= (64 - Low)'(low_high2_q) + ((64 - Low)'(high_low2_q) << (Cut - Low));
      // A DSP block is slow without this second register.
      low_low2_q <= low_low_q;
      low_high2_q <= low_high_q;
      high_low2_q <= high_low_q;
      high_high2_q <= high_high_q;
      nudge2_q <= nudge_q;
      nudge_q <= {twice ? is_negative : lowers, twice != lowers, lowers};
      carries_q <= {carries_q[LapShifted-1:LapOperands+1], !rounding_i.floors};
      low_low_q <= x_q[Cut-1:0] * y_q[Low-1:0];
      low_high_q <= $signed({1'b0, x_q[Cut-1:0]}) * $signed(y_q[31:Low]);
      high_low_q <= $signed(x_q[FactorBits-1:Cut]) * $signed({1'b0, y_q[Low-1:0]});
      high_high_q <= (64 - Cut - Low)'($signed(x_q[FactorBits-1:Cut]) * $signed(y_q[31:Low]));
    end

    if (active_i) begin
      automatic logic [31:0] r = r_q[LapLookedUp], v = v_q[LapLookedUp];
      automatic logic [31:0] x = choose(operand_i.x, r, v, operand_i.common_x, sum_i.sum[31:0]);

      x_q <= {routine_i ? {(FactorBits - 32) {x[31]}} : sum_i.sum[FactorBits-1:32], x[31:9],
              operand_i.fraction ? fraction_q[LapLookedUp] : x[8:0]};
      y_q <= choose(operand_i.y, r, entry_q, operand_i.common_y, 32'(sum_i.multiplier));
      below_zero_q <= operand_i.fraction && r[31];
      z_q <= {z_q[LapShifted-1:LapOperands],
              choose(operand_i.z, r, v, operand_i.common_z, addend_q)};
      shift_q <= {shift_q[LapProduct-1:LapOperands], routine_i ? operand_i.shift : sum_i.shift};
    end

    // From the registers to the table's entry.
    if (active_i && routine_i) begin
      automatic logic [31:0] r = r_q[LapLoaded], a = 32'($signed(a_i)), b = 32'($signed(b_i));
      automatic logic [3:0][31:0] words;
      automatic logic [31:0] word, next_r, next_v;
      automatic logic [17:0] position;
      automatic logic [31:0] kept = operand_i.keeps ? r_q[LapLookedUp] : v_q[LapLookedUp];
      automatic logic fits;

      for (int i = 0; i < 16; i++) words[i/4][8*(i%4)+:8] = entries_i[9*i+:8];
      word = words[word_q[LapAnswered]];
      entry_q <= {word[31:16], segment_i ? 16'd0 : word[15:0]};
      addend_q <= segment_i ? 32'(word[15:0]) : word_q[LapAnswered][1] ? words[3] : words[1];
      word_q <= {word_q[LapAnswered-1:LapAddressed], index_q[1:0]};
      row_o <= first_row_i + RowBits'(index_q[8:2]);

      // A position is a segment's number above nine bits of fraction, of which some may be 0.
      unique case (index_i.index)
        IndexSegment7: {fits, position} = {r[30:15] == {16{r[31]}}, r[15:0], 2'b0};
        IndexSegment8: {fits, position} = {r[30:16] == {15{r[31]}}, r[16:0], 1'b0};
        default: {fits, position} = {r[30:17] == {14{r[31]}}, r[17:0]};
      endcase
      position = fits ? {!position[17], position[16:0]} : {18{!r[31]}};
      if (index_i.index == IndexSegment7) position[1:0] = '0;
      if (index_i.index == IndexSegment8) position[0] = 1'b0;
      fraction_q <= {fraction_q[LapLookedUp-1:LapLoaded+1], position[8:0]};
      index_q <= index_i.index == IndexDistance ? {1'b0, index_i.maximum - r[7:0]}
               : index_i.index == IndexTile ? {index_i.tile, 1'b0} : position[17:9];

      unique case (alignment_i)
        AlignmentNone: {next_r, next_v} = {a, b};
        AlignmentBytes: {next_r, next_v} = {a << 7, b << 6};
        AlignmentHalves: {next_r, next_v} = {a << 15, b << 14};
        default: {next_r, next_v} = {result_o, kept_q[LapResult]};
      endcase
      kept_q <= {kept_q[LapResult-1:LapOperands], kept};
      r_q <= {r_q[LapLookedUp-1:LapLoaded], next_r};
      v_q <= {v_q[LapLookedUp-1:LapLoaded], next_v};
    end
  end
endmodule
