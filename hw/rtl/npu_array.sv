// SPDX-License-Identifier: MIT
// The multipliers and accumulators, and the drain that hands their sums to the output lanes.
//
// Quad q of a column sums lanes q, q + 4, q + 8 and q + 12. The command's shape says which quads
// belong to one channel: all four, two, or each alone. So the last two levels of the adder tree
// come after the accumulators, and serve each group, set and pixel in turn.
//
// The low and the high bytes of 16-bit values fall to different quads, so with SPLITS the drain
// only has to take those apart.
//
// Two pixels share a multiplier where the engine has them, and otherwise two sets do.
module npu_array
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Columns = 16,
    parameter int Sets = 1,
    parameter int Pixels = 1,
    parameter int DspBits = 25,
    parameter int WeightRows = 512
) (
    input logic     clk_i,
    input logic     rst_ni,
    input logic     start_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input compute_t command_i,
    input pace_t    pace_i,
    /* verilator lint_on UNUSEDSIGNAL */

    input token_t token_i,  // a cycle before its operands

    input logic [Lanes-1:0][Columns*OperandBits-1:0]      activations_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input operand_t [Lanes-1:0]                           lower_pixel_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input logic [Lanes-1:0][Sets*Columns*OperandBits-1:0] weights_i,

    output vector_token_t            token_o,  // a cycle before its sums
    output logic [Columns-1:0][31:0] sums_o
);
  localparam int SumBits = ProductBits + LaneBits + $clog2(WeightRows);
  localparam int Sums = Sets * Pixels > 1 ? 2 : 1;  // of a quad
  localparam int Join = Sets > Pixels ? 1 : 0;  // the stage that joins two weights
  localparam int Accumulate = Join + product_stages(Sums, DspBits) + 1;
  localparam int Stages = Accumulate + Sums;

  typedef logic [SumBits-1:0] sum_t;
  typedef logic [SumBits-1:TermBias] biases_t;

  token_t tokens_q[Stages];
  logic [Stages-1:0] fire;
  logic restart_q;

  for (genvar i = 0; i < Stages; i++) begin : g_fire
    assign fire[i] = tokens_q[i].fire;
  end

  always_ff @(posedge clk_i) begin
    tokens_q[0] <= rst_ni ? token_i : '0;
    for (int i = 1; i < Stages; i++) tokens_q[i] <= rst_ni ? tokens_q[i-1] : '0;
    restart_q <= start_i || tokens_q[Stages-2].emit;
  end

  // The drain. The skipper spaces the outputs so that it is never overtaken.
  /* verilator lint_off UNUSEDSIGNAL */
  token_t held_q, token;
  /* verilator lint_on UNUSEDSIGNAL */
  vector_token_t drained_q;
  logic odd_q, draining_q, lower_q, ends_pixel, last, pixel_q, set_q, high_q, is_low;
  logic [2:0] vector_q;
  logic [2:0] pause_q;
  logic [3:0] quads_q;

  assign token = draining_q ? held_q : tokens_q[Stages-1];
  assign is_low = command_i.splits && !high_q;
  assign ends_pixel = vector_q == command_i.vectors_last && !is_low;
  assign last = !token.emit || (ends_pixel && (lower_q || !token.pair));

  always_ff @(posedge clk_i) begin
    automatic logic [1:0] group = 2'(vector_q >> $clog2(Sets));
    automatic logic [3:0] bytes = !command_i.splits ? '1
        : (command_i.shape[0] ? 4'b0011 : 4'b0101) ^ {4{high_q}};

    held_q <= token;
    odd_q <= !start_i && !odd_q;
    quads_q <= bytes & (command_i.shape[1] ? 4'b0001 << group
                      : command_i.shape[0] ? 4'b0101 << group[0] : '1);
    set_q <= Sets > 1 && vector_q[0];
    pixel_q <= Pixels > 1 && lower_q;
    drained_q <= '0;
    if (!rst_ni) begin
      {draining_q, lower_q, high_q, vector_q, pause_q} <= '0;
    end else if (command_i.adds && odd_q) begin
      // The odd cycles belong to vectors that go round again.
      draining_q <= token.emit;
    end else if (pause_q != '0) begin
      pause_q <= pause_q - 1'b1;
    end else begin
      drained_q <= '{
          fire: token.emit,
          emit: token.emit && !token.partial,
          returns: token.emit && command_i.adds,
          ends_pixel: ends_pixel,
          ends_column: last,
          ends_row: last && token.ends_row,
          ends_tile: last && token.ends_tile,
          ends_command: last && token.ends_command
      };
      draining_q <= !last;
      lower_q <= !last && (lower_q || ends_pixel);
      high_q <= !last && is_low;
      vector_q <= last || ends_pixel ? '0 : vector_q + 3'(!is_low);
      pause_q <= !last ? pace_i.pause : '0;
    end
  end

  // What the quads of one channel have added to their terms, negated.
  biases_t growing_biases_q, finished_biases_q, biases;

  always_ff @(posedge clk_i) begin
    automatic logic [2:0] quads =
        (command_i.shape[1] ? 3'd1 : command_i.shape[0] ? 3'd2 : 3'd4) >> command_i.splits;
    automatic biases_t sum = growing_biases_q - biases_t'(quads);
    if (tokens_q[Stages-1].emit) finished_biases_q <= sum;
    if (restart_q) growing_biases_q <= '0;
    else if (fire[Stages-1]) growing_biases_q <= sum;
  end

  // A choice among four sums fills a LUT, so with two pixels it has a stage to itself.
  if (Pixels > 1) begin : g_choice
    always_ff @(posedge clk_i) begin
      token_o <= rst_ni ? drained_q : '0;
      biases  <= finished_biases_q;
    end
  end else begin : g_no_choice
    assign token_o = drained_q;
    assign biases  = finished_biases_q;
  end

  for (genvar c = 0; c < Columns; c++) begin : g_column
    sum_t left_q, right_q;

    for (genvar q = 0; q < 4; q++) begin : g_quad
      sum_t [Pixels-1:0][Sets-1:0] sums;
      sum_t choice, chosen;

      for (genvar s = 0; s < Sets - Join; s++) begin : g_set
        for (genvar i = 0; i < 4; i++) begin : g_lane
          logic signed [OperandBits-1:0] activation, weight, factor;
          logic [(Sums == 1 ? OperandBits : JoinedBits)-1:0] value;

          assign activation = activations_i[q+4*i][c*OperandBits+:OperandBits];
          assign weight = weights_i[q+4*i][(s*Columns+c)*OperandBits+:OperandBits];

          if (Join == 1) begin : g_two_sets
            logic [JoinedBits-1:0] joined_q;
            operand_t activation_q;

            always_ff @(posedge clk_i) begin
              if (fire[0]) begin
                automatic operand_t high = weights_i[q+4*i][(Columns+c)*OperandBits+:OperandBits];
                joined_q <= {borrowed(high, weight < 0), ProductBits'(weight)};
                activation_q <= activation;
              end
            end
            assign value  = joined_q;
            assign factor = activation_q;
          end else if (Pixels > 1) begin : g_two_pixels
            assign value  = {activation, ProductBits'($signed(lower_pixel_i[q+4*i]))};
            assign factor = weight;
          end else begin : g_alone
            assign value  = activation;
            assign factor = weight;
          end
        end

        for (genvar h = 0; h < 2; h++) begin : g_half
          logic [Sums-1:0][ProductBits:0] products;
          logic is_short;

          npu_two_lanes #(
              .Sums(Sums),
              .DspBits(DspBits)
          ) u_lanes (
              .clk_i,
              .fire_i(fire[Accumulate-1:Join]),
              .first_value_i(g_lane[2*h].value),
              .first_factor_i(g_lane[2*h].factor),
              .second_value_i(g_lane[2*h+1].value),
              .second_factor_i(g_lane[2*h+1].factor),
              .sums_o(products),
              .short_o(is_short)
          );
        end

        for (genvar n = 0; n < Sums; n++) begin : g_sum
          npu_accumulator #(
              .SumBits(SumBits),
              .Stages (Sums)
          ) u_accumulator (
              .clk_i,
              .fire_i(fire[Stages-1:Accumulate]),
              .emit_i(tokens_q[Stages-1].emit),
              .restart_i(restart_q),
              .left_i(g_half[0].products[n]),
              .right_i(g_half[1].products[n]),
              .carries_i(n == 1 ? {g_half[1].is_short, g_half[0].is_short} : '0),
              .sum_o(sums[Join==1?0 : Sums-1-n][Join==1?n : s])
          );
        end
      end

      assign choice = !quads_q[q] ? '0
          : pixel_q ? (set_q ? sums[Pixels-1][Sets-1] : sums[Pixels-1][0])
                    : (set_q ? sums[0][Sets-1] : sums[0][0]);

      if (Pixels > 1) begin : g_choice
        always_ff @(posedge clk_i) chosen <= choice;
      end else begin : g_no_choice
        assign chosen = choice;
      end
    end

    always_ff @(posedge clk_i) begin
      if (token_o.fire) begin
        automatic sum_t fourth = g_quad[3].chosen;
        left_q  <= g_quad[0].chosen + g_quad[1].chosen;
        right_q <= g_quad[2].chosen + {fourth[SumBits-1:TermBias] + biases, fourth[TermBias-1:0]};
      end
    end
    assign sums_o[c] = 32'($signed(sum_t'(left_q + right_q)));
  end
endmodule
