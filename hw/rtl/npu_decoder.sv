// SPDX-License-Identifier: MIT
// Turns the steps of npu_code_reader into groups of weights, one group a cycle, and never stalls.
//
// The escapes of a group take the next values of the batch, in order. So each four neighbouring
// weights need at most four neighbouring values: those are picked first, and then dealt out.
module npu_decoder
  import npu_pkg::*;
#(
    parameter int Group = 16
) (
    input logic clk_i,
    input logic rst_ni,

    input logic                  step_valid_i,
    input code_step_t            step_i,
    input logic [7:0][Group-1:0] words_i,

    output logic                  step_valid_o,
    output code_step_t            step_o,
    output logic [Group-1:0][7:0] bytes_o
);
  localparam int Quads = Group / 4;
  // Each stage is named after what its registers hold.
  localparam int Flagged = 0, Counted = 1, Summed = 2, Placed = 3, Picked = 4, Added = 5, Done = 6;

  typedef logic [$clog2(Group)-1:0] slot_t;  // of a batch
  typedef logic [$clog2(Quads)-1:0] quad_t;
  typedef logic [Group-1:0][7:0] bytes_t;

  logic [Done:0] valid_q;
  code_step_t steps_q[Done+1];
  bytes_t values_q[Added];
  logic [Group-1:0] escapes_q[Added];
  logic [2:0] counts_q[Quads];
  slot_t offsets_q[Quads], starts_q[Quads], total_q, next_q;
  logic [1:0] turns_q[Group];
  bytes_t batch_q, pending_q, picked_q, sums_q;

  function automatic logic [2:0] ones_in(logic [3:0] bits);
    return 3'(bits[0]) + 3'(bits[1]) + 3'(bits[2]) + 3'(bits[3]);
  endfunction

  // Exchanges the marked bits with those that lie so far above them.
  function automatic logic [63:0] swapped(logic [63:0] bits, logic [63:0] marks, int distance);
    return bits & ~(marks | marks << distance) | (bits & marks) << distance |
           bits >> distance & marks;
  endfunction

  // Transposes 8 x 8 bits, in squares of 2, 4 and 8. It is only wires, but simulates in few steps.
  function automatic logic [63:0] transposed(logic [63:0] bits);
    bits = swapped(bits, 64'h00aa_00aa_00aa_00aa, 7);
    bits = swapped(bits, 64'h0000_cccc_0000_cccc, 14);
    return swapped(bits, 64'h0000_0000_f0f0_f0f0, 28);
  endfunction

  assign step_valid_o = valid_q[Done];
  assign step_o = steps_q[Done];

  always_ff @(posedge clk_i) begin
    if (valid_q[Added]) begin
      for (int i = 0; i < Group; i++) begin
        bytes_o[i] <= steps_q[Added].is_raw ? sums_q[i] : (sums_q[i] >> 1) ^ {8{sums_q[i][0]}};
      end
    end

    if (valid_q[Picked]) begin
      for (int i = 0; i < Group; i++) begin
        automatic logic [3:0][7:0] quad = picked_q[i/4*4+:4];
        sums_q[i] <= values_q[Picked][i] + (escapes_q[Picked][i] ? quad[turns_q[i]] : '0);
      end
    end

    if (valid_q[Placed]) begin
      for (int i = 0; i < Group; i++) begin
        automatic slot_t start = starts_q[i/4];
        automatic quad_t quad = quad_t'(start >> 2) + quad_t'(3'(i % 4) < 3'(start[1:0]));
        automatic logic [3:0] earlier = escapes_q[Placed][i/4*4+:4] & ~(4'hf << i % 4);
        picked_q[i] <= pending_q[{quad, 2'(i)}];
        turns_q[i]  <= start[1:0] + 2'(ones_in(earlier));
      end
      // The group after a batch takes the rest of the batch before, and then goes on from slot 0.
      if (steps_q[Placed].begins_span) begin
        {batch_q, pending_q} <= '0;
      end else if (steps_q[Placed].is_batch) begin
        automatic logic [Group-1:0] left = starts_q[0] == '0 ? '0 : '1 << starts_q[0];
        for (int i = 0; i < Group; i++) pending_q[i] <= left[i] ? batch_q[i] : values_q[Placed][i];
        batch_q <= values_q[Placed];
      end else begin
        pending_q <= batch_q;
      end
    end

    if (valid_q[Summed]) begin
      for (int q = 0; q < Quads; q++) starts_q[q] <= next_q + offsets_q[q];
      next_q <= steps_q[Summed].begins_span ? '0 : next_q + total_q;
    end

    if (valid_q[Counted]) begin
      automatic slot_t sum = '0;
      for (int q = 0; q < Quads; q++) begin
        offsets_q[q] <= sum;
        sum += slot_t'(counts_q[q]);
      end
      total_q <= sum;
    end

    if (valid_q[Flagged]) begin
      for (int q = 0; q < Quads; q++) counts_q[q] <= ones_in(escapes_q[Flagged][4*q+:4]);
    end

    if (valid_q != '0) begin
      for (int s = Done; s > 0; s--) steps_q[s] <= steps_q[s-1];
      for (int s = Picked; s > 0; s--) values_q[s] <= values_q[s-1];
      for (int s = Picked; s > 0; s--) escapes_q[s] <= escapes_q[s-1];
    end

    if (step_valid_i) begin
      automatic logic [Group-1:0] escapes = {Group{step_i.is_group && !step_i.is_raw}};
      for (int p = 0; p < 8; p++) if (step_i.escape_planes[p]) escapes &= words_i[p];
      escapes_q[Flagged] <= escapes;
      steps_q[Flagged]   <= step_i;
      if (step_i.is_raw) begin
        values_q[Flagged] <= words_i;
      end else begin
        automatic bytes_t values;
        for (int i = 0; i < Group; i += 8) begin
          automatic logic [63:0] planes;
          for (int p = 0; p < 8; p++) planes[8*p+:8] = words_i[p][i+:8];
          values[i+:8] = transposed(planes);
        end
        values_q[Flagged] <= values;
      end
    end

    valid_q <= rst_ni ? {valid_q[Done-1:0], step_valid_i} : '0;
  end
endmodule
