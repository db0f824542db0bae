// SPDX-License-Identifier: MIT
// Rearranges bytes, a block at a time. The reads of a block fill one half of a buffer, while the
// writes of the block before empty the other half.
//
// The buffer has a bank for each byte of a read. The read port turns each read a little further
// than the last, so that the bytes that one write needs lie in different banks. For a write, each
// bank gives its byte of one of the reads, and a crossbar puts those in order. The command holds
// both choices for a block's first write, and each later write takes them some banks further on.
module npu_shuffler
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Bytes = 16,
    parameter int WordBytes = 16
) (
    input logic     clk_i,
    input logic     rst_ni,
    input logic     start_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input compute_t command_i,
    /* verilator lint_on UNUSEDSIGNAL */

    input logic       clearing_i,
    input logic [4:0] clear_row_i,

    input  logic       issues_i,      // a read, with phase_o
    input  logic       ends_block_i,
    output logic [3:0] phase_o,

    /* verilator lint_off UNUSEDSIGNAL */
    input logic                             early_valid_i,  // a cycle before its operands
    input step_t                            early_step_i,
    input logic [WordBytes*OperandBits-1:0] operands_i,
    /* verilator lint_on UNUSEDSIGNAL */

    output logic                  valid_o,
    output chip_address_t         address_o,
    output logic [Bytes-1:0]      mask_o,
    output logic [Bytes-1:0][7:0] data_o,
    output logic                  end_o
);
  typedef logic [$clog2(Bytes)-1:0] bank_t;
  typedef logic [$clog2(ShuffleReads)-1:0] count_t;
  // The outermost loop that moves on after a read or a write.
  typedef enum logic [2:0] {
    NextInner,
    NextOuter,
    NextColumn,
    NextRow,
    NextTile,
    NextCommand
  } next_e;

  /* verilator lint_off UNUSEDSIGNAL */
  shuffle_t shuffle;
  /* verilator lint_on UNUSEDSIGNAL */
  assign shuffle = shuffle_of(command_i);

  bank_t phase_q;
  assign phase_o = 4'(phase_q);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) phase_q <= '0;
    else if (issues_i) phase_q <= ends_block_i ? '0 : phase_q + bank_t'(shuffle.read_turn);
  end

  // The reads arrive, and go to the buffer.
  logic arrives_q, stores_q, filled_q, filling_half_q;
  next_e arriving_next_q, filled_next_q;
  logic [Bytes-1:0] wrapped_q;  // a word is longer than the buffer is wide, and was turned further
  logic [Bytes-1:0][7:0] bytes_q;
  count_t read_q;
  logic [$bits(count_t):0] row_q;

  always_ff @(posedge clk_i) begin
    automatic logic fills = arrives_q && arriving_next_q != NextInner;

    arrives_q <= rst_ni && early_valid_i;
    stores_q <= arrives_q || clearing_i;
    filled_q <= rst_ni && fills;
    if (early_valid_i) begin
      arriving_next_q <= early_step_i.token.ends_command ? NextCommand
          : early_step_i.token.ends_tile ? NextTile
          : early_step_i.token.ends_row ? NextRow
          : early_step_i.token.emit ? NextColumn : NextInner;
      wrapped_q <= Bytes < WordBytes ? ~({Bytes{1'b1}} << early_step_i.phase) : '0;
    end
    if (clearing_i) begin
      {row_q, bytes_q} <= {clear_row_i, $bits(bytes_q)'(0)};
    end else if (arrives_q) begin
      for (int b = 0; b < Bytes; b++) begin
        bytes_q[b] <= wrapped_q[b] ? operands_i[(b+Bytes)%WordBytes*OperandBits+:8]
                                   : operands_i[b*OperandBits+:8];
      end
      row_q <= {filling_half_q, read_q};
      read_q <= fills ? '0 : read_q + 1'b1;
      filling_half_q <= filling_half_q ^ fills;
      filled_next_q <= arriving_next_q;
    end
    if (start_i) {filling_half_q, read_q} <= '0;
  end

  // Stage 0 counts a block's writes. The next block cuts them short if it has fewer reads.
  logic [2:0] valid_q;
  logic half_q, half1_q;
  count_t inner_left_q, outer_left_q;
  bank_t turn_q, outer_turn_q, turn1_q;
  next_e next_q, next1_q, next2_q;

  always_ff @(posedge clk_i) begin
    automatic logic ends_block = inner_left_q == '0 && outer_left_q == '0;

    valid_q <= rst_ni ? {valid_q[1:0], filled_q || (valid_q[0] && !ends_block)} : '0;
    if (valid_q[0]) begin
      {half1_q, turn1_q} <= {half_q, turn_q};
      next1_q <= ends_block ? next_q : inner_left_q == '0 ? NextOuter : NextInner;
      inner_left_q <= inner_left_q - 1'b1;
      turn_q <= turn_q + bank_t'(shuffle.inner_turn);
      if (inner_left_q == '0) begin
        {inner_left_q, outer_left_q} <= {shuffle.inner_last, outer_left_q - 1'b1};
        {turn_q, outer_turn_q} <= {2{outer_turn_q + bank_t'(shuffle.outer_turn)}};
      end
    end
    if (filled_q) begin
      {half_q, next_q} <= {row_q[$bits(count_t)], filled_next_q};
      {inner_left_q, outer_left_q} <= {shuffle.inner_last, shuffle.outer_last};
      {turn_q, outer_turn_q} <= '0;
    end
  end

  // Stage 1 reads the banks, and stage 2 is the crossbar.
  count_t [Bytes-1:0] reads_q;
  bank_t [Bytes-1:0] sources_q;
  logic [Bytes-1:0][7:0] banks_q;
  chip_address_t step_q;

  for (genvar b = 0; b < Bytes; b++) begin : g_bank
    (* ram_style = "distributed" *) logic [7:0] memory[2*ShuffleReads];

    always_ff @(posedge clk_i) begin
      if (valid_q[1]) banks_q[b] <= memory[{half1_q, reads_q[b]}];
      if (stores_q) memory[row_q] <= bytes_q[b];
    end
  end

  always_ff @(posedge clk_i) begin
    if (valid_q[0]) begin
      automatic logic [4*Bytes-1:0] reads = (4 * Bytes)'({shuffle.reads_high, shuffle.reads_low});
      for (int i = 0; i < $bits(bank_t); i++) begin
        if (turn_q[i]) reads = reads << (4 << i) | reads >> (4 * Bytes - (4 << i));
      end
      reads_q <= reads;
    end
    if (valid_q[1]) begin
      automatic logic [63:0] sources = {shuffle.sources_high, shuffle.sources_low};
      for (int l = 0; l < Bytes; l++) sources_q[l] <= bank_t'(sources[4*l+:4]) + turn1_q;
      next2_q <= next1_q;
    end
    if (valid_q[2]) begin
      for (int l = 0; l < Bytes; l++) data_o[l] <= banks_q[sources_q[l]];
      unique case (next2_q)
        NextInner: step_q <= shuffle.inner_step;
        NextOuter: step_q <= shuffle.outer_step;
        NextColumn: step_q <= command_i.out_column_step;
        NextRow: step_q <= command_i.out_row_step;
        default: step_q <= shuffle.tile_step;
      endcase
    end
    valid_o <= rst_ni && valid_q[2];
    end_o <= rst_ni && valid_q[2] && next2_q == NextCommand;
    if (valid_o) address_o <= address_o + step_q;
    if (start_i) begin
      address_o <= command_i.out_address;
      mask_o <= {Bytes{1'b1}} >> ~bank_t'(shuffle.bytes_last);
    end
  end
endmodule
