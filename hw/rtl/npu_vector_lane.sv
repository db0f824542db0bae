// SPDX-License-Identifier: MIT
// One channel of the modes that use no weights. Its terms come five cycles after its rows.
//
// TFLite's ADD rescales both inputs. The one with the larger scale is always halved, which is a
// shift, so a lane needs only B's multiplier. MUL borrows it. B's magnitude is rescaled, since the
// roundings of the two signs differ only at a tie.
module npu_vector_lane
  import npu_pkg::*;
#(
    parameter int DspBits = 25
) (
    input logic                    clk_i,
    input lane_setup_t             setup_i,
    input logic [VectorStages-1:0] fire_i,   // by stage
    input logic                    fresh_i,  // the last stage begins a new window

    // The three rows of a window, or A and B.
    input operand_t a_i,
    input operand_t b_i,
    input operand_t c_i,

    output logic signed [10:0] pooled_o,  // the rows' sum, or the window's maximum
    output logic signed [30:0] binary_o   // ADD or MUL
);
  // The factor goes to the DSP blocks in two pieces, or to narrow ones in three.
  localparam int Low = 17;
  localparam int Middle = DspBits > 21 ? 21 : 17;

  logic signed [8:0] a_q, b_q, c_q, c2_q;
  logic a_over_b_q, a_over_c_q, b_over_c_q;
  logic signed [9:0] two_q;
  logic signed [10:0] three_q, cells_q;
  logic [7:0] magnitude_q;
  logic negative_q, negative1_q, negative2_q, subtracts_q;
  logic signed [Middle:0] factor_q;
  logic [Low+7:0] low_q, low2_q;
  logic signed [Middle+8:0] middle_q, middle2_q;
  logic [11:0] high_q, high2_q;
  logic signed [29:0] doubled_q;  // twice the result, but for the whole bytes of its shift

  // The stages stand from the last to the first, which spares the simulator copies of registers.
  always_ff @(posedge clk_i) begin
    if (fire_i[4]) begin
      pooled_o <= !setup_i.max || fresh_i || cells_q > pooled_o ? cells_q : pooled_o;
      if (setup_i.binary) begin
        automatic logic signed [29:0] shifted = doubled_q;
        for (int i = 1; i < 4; i++) begin
          if (setup_i.shift_bytes == 2'(i)) shifted = 30'(doubled_q[28:0]) >> 8 * i;
        end
        binary_o <= 31'((32'($signed({cells_q[8:0], 20'd1})) +
                         (32'(shifted) ^ $signed({32{subtracts_q}}))) >>> 1);
      end
    end

    if (fire_i[3]) begin
      // The first of TFLite's two roundings takes ties up.
      automatic logic [46:0] product = {30'(middle2_q), setup_i.below_half} +
          {1'b0, high2_q, 9'b0, low2_q} + 47'(!negative2_q);
      doubled_q <= {product[46:Low+1], product[Low] && setup_i.rounds_twice};
      subtracts_q <= negative2_q ^ setup_i.b_negate;
      cells_q <= three_q;
    end

    // A DSP block is slow without this second register.
    if (fire_i[2]) begin
      low2_q <= low_q;
      middle2_q <= middle_q;
      high2_q <= high_q;
      negative2_q <= negative1_q;
      three_q <= 11'(two_q) + 11'(c2_q);
    end

    // The rows that lose a comparison become 0, so that the sum is the maximum.
    if (fire_i[1]) begin
      automatic logic signed [8:0] a = setup_i.max && !(a_over_b_q && a_over_c_q) ? '0 : a_q;
      automatic logic signed [8:0] b = setup_i.max && (a_over_b_q || !b_over_c_q) ? '0 : b_q;
      two_q <= 10'(b) + (10'(a) ^ $signed({10{setup_i.a_negate}})) + $signed(10'(setup_i.a_negate));
      c2_q <= setup_i.max && (a_over_c_q || b_over_c_q) ? '0 : c_q;
      low_q <= magnitude_q * setup_i.factor[Low-1:0];
      middle_q <= $signed({1'b0, magnitude_q}) * factor_q;
      high_q <= Middle < 21 ? magnitude_q * setup_i.factor[37:34] : '0;
      negative1_q <= negative_q;
    end

    if (fire_i[0]) begin
      automatic logic signed [8:0] a = a_i, b = b_i, c = c_i;
      a_q <= setup_i.mul ? '0 : a;
      b_q <= setup_i.binary ? '0 : b;
      c_q <= c;
      {a_over_b_q, a_over_c_q, b_over_c_q} <= {a > b, a > c, b > c};
      magnitude_q <= (b[7:0] ^ {8{b[8]}}) + 8'(b[8]);
      negative_q <= b[8];
      factor_q <= setup_i.mul ? (Middle + 1)'($signed({a, 1'b0}))
                              : {1'b0, setup_i.factor[Low+:Middle]};
    end
  end
endmodule
