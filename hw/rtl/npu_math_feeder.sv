// SPDX-License-Identifier: MIT
// Unpacks the reads of a routine into a value for each lane, which wait for a gap between the laps
// of earlier ones. With POOLS only the largest values of each window go on.
module npu_math_feeder
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter  int MathLanes = 8,
    localparam int Bytes     = 16,  // of a read, that it looks at
    localparam int BBits     = MathLanes * MathBits > RecordBits ? MathLanes * MathBits : RecordBits
) (
    input logic     clk_i,
    input logic     rst_ni,
    input logic     active_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input compute_t command_i,
    input routine_t routine_i,

    input  token_t issued_i,  // by the sequencer
    output logic   room_o,    // with a margin, so that it may be registered

    input token_t               token_i,  // a cycle before its operands
    input operand_t [Bytes-1:0] a_i,
    input operand_t [Bytes-1:0] b_i,
    /* verilator lint_on UNUSEDSIGNAL */

    output logic                          valid_o,
    output vector_token_t                 token_o,
    output value_t        [MathLanes-1:0] a_o,
    output logic          [    BBits-1:0] b_o,      // a value for each lane, or a record
    input  logic                          take_i
);
  localparam int Depth = 32;

  typedef struct packed {
    logic fire;
    logic emit;
    logic ends_row;
    logic ends_tile;
    logic ends_command;
  } flags_t;

  flags_t read_q, unpacked_q, pooled_q, flags;
  value_t [MathLanes-1:0] a_q, largest_q;
  logic [BBits-1:0] b_q, pooled_b_q;
  logic [$clog2(Depth):0] reserved_q;
  logic fresh_q, unused_full;

  function automatic value_t element(operand_t [Bytes-1:0] bytes, logic halves, int index);
    return halves ? {bytes[2*index+1], bytes[2*index][7:0]} : MathBits'($signed(bytes[index]));
  endfunction

  assign room_o = reserved_q < $bits(reserved_q)'(Depth - 2);
  assign token_o = '{
          fire: flags.fire,
          emit: flags.emit,
          returns: 1'b0,
          ends_pixel: flags.emit,
          ends_column: flags.emit,
          ends_row: flags.ends_row,
          ends_tile: flags.ends_tile,
          ends_command: flags.ends_command
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {read_q, unpacked_q, pooled_q, reserved_q} <= '0;
      fresh_q <= 1'b1;
    end else if (active_i) begin
      automatic logic reserves = command_i.pools ? issued_i.emit : issued_i.fire;

      reserved_q <= reserved_q + $bits(reserved_q)'(reserves) - $bits(reserved_q)'(take_i);
      pooled_q <= command_i.pools && !unpacked_q.emit ? '0 : unpacked_q;
      if (unpacked_q.fire) fresh_q <= unpacked_q.emit || !command_i.pools;
      unpacked_q <= read_q;
      read_q <= '{token_i.fire, token_i.emit, token_i.ends_row, token_i.ends_tile,
                  token_i.ends_command};
    end
  end

  always_ff @(posedge clk_i) begin
    if (unpacked_q.fire) begin
      for (int l = 0; l < MathLanes; l++) begin
        if (fresh_q || a_q[l] > largest_q[l]) largest_q[l] <= a_q[l];
      end
      pooled_b_q <= b_q;
    end
    if (read_q.fire) begin
      automatic logic [BBits-1:0] b = '0;

      for (int l = 0; l < MathLanes; l++) begin
        a_q[l] <= read_q.emit && 3'(l) > routine_i.last_lane ? '0
            : routine_i.repeats_a ? element(a_i, command_i.a_halves, 0)
                                  : element(a_i, command_i.a_halves, l);
        b[l*MathBits+:MathBits] = routine_i.repeats_b ? element(b_i, command_i.b_halves, 0)
                                                        : element(b_i, command_i.b_halves, l);
      end
      if (routine_i.reads_records) begin
        for (int i = 0; i < 8; i++) b[8*i+:8] = b_i[i][7:0];
        b[RecordBits-1:64] = b_i[8][5:0];
      end
      b_q <= b;
    end
  end

  npu_fifo #(
      .Width($bits(flags_t) + MathLanes * MathBits + BBits),
      .Depth(Depth)
  ) u_values (
      .clk_i,
      .rst_ni,
      .push_i(pooled_q.fire),
      .data_i({pooled_q, largest_q, pooled_b_q}),
      .full_o(unused_full),
      .valid_o,
      .data_o({flags, a_o, b_o}),
      .pop_i (take_i)
  );
endmodule
