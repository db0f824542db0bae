// SPDX-License-Identifier: MIT
// The loops of a compute command, one step a cycle. From the outside in: channel tiles, output
// rows, output columns, kernel rows, kernel columns, and pieces of a run.
//
// Each loop keeps a flag for its last turn in a register, worked out a turn ahead, so that no
// comparison lies between the counters and the many registers that restart.
module npu_sequencer
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int Columns   = 16,
    parameter int MathLanes = 8
) (
    input logic     clk_i,
    input logic     rst_ni,
    input logic     start_i,
    /* verilator lint_off UNUSEDSIGNAL */
    input compute_t command_i,
    input pace_t    pace_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input logic     advance_i,

    output logic   valid_o,
    output step_t  step_o,
    output place_t place_o
);
  localparam int ColumnBits = $clog2(Columns);
  localparam int StepBits = $clog2(StepBytes);

  typedef enum logic [2:0] {
    Idle,
    Parameters,
    Addends,  // B, for the sum that follows
    Data,
    Pause  // for an output that takes several cycles to leave
  } state_e;

  state_e state_q;
  logic idle, conv, one_row, conv_q, slide_q, walk_q, from_ring_q, pauses_q, emits_rows_q;
  logic last_piece_q, last_kernel_column_q, last_kernel_row_q, last_column_q, last_row_q;
  logic last_tile_q, ends_kernel_row, ends_sum, ends_row, ends_tile, ends_command, fire, emit;
  logic [15:0] pieces_last, pieces_left_q, vectors_left_q, rows_left_q, columns_left_q;
  logic [11:0] kernel_rows_left_q, kernel_columns_left_q;
  chip_address_t base_q, row_q, first_row_q, b_address_q, b_row_q, b_tile_q;
  logic signed [17:0] y_q, first_y_q;
  logic signed [21:0] x_q, run_x_q, first_x_q;
  weight_row_t weight_row_q, first_weight_row_q, tile_row_q;
  logic [LaneBits-1:0] phase_q;
  logic [StepBits:0] tail_q;  // lines of weights for a run's last step
  logic [7:0] slide_wait_q;
  logic [2:0] gathered_q, vectors_to_read_q;
  logic [2:0] pause_q;
  logic new_tile_q, ends_turn, last_turn_q, partial;
  ring_step_t read_step_q, row_step_q;

  assign idle = state_q == Idle;
  assign conv = command_i.mode == ModeConv;
  assign one_row = conv || command_i.mode == ModeReduce;
  assign pieces_last = conv ? command_i.run_last >> StepBits : command_i.run_last >> ColumnBits;

  always_ff @(posedge clk_i) begin
    if (start_i) begin
      conv_q <= conv;
      slide_q <= command_i.mode == ModeSlide;
      walk_q <= command_i.mode == ModeWalk && !command_i.horner;
      from_ring_q <= (one_row && !command_i.routine) || command_i.mode inside {ModeSlide, ModeWalk};
      pauses_q <= !conv && pace_i.pause != '0;
      emits_rows_q <= !conv && command_i.splits;
    end
  end

  assign ends_kernel_row = last_piece_q && last_kernel_column_q;
  assign ends_sum = ends_kernel_row && last_kernel_row_q;
  assign ends_row = ends_sum && last_column_q;
  assign ends_tile = ends_row && last_row_q;
  assign ends_command = ends_tile && last_tile_q;
  // A turn is the reads that go with one row of a depthwise layer's weights.
  assign ends_turn = slide_q ? slide_wait_q == '0 :
                     walk_q ? ends_sum || gathered_q == 3'(WindowColumns - 1) : 1'b1;
  assign fire = command_i.relay ? slide_wait_q == '0 : ends_turn;
  assign emit = fire && (ends_sum || command_i.relay || (emits_rows_q && ends_kernel_row));
  assign partial = command_i.relay && !(last_kernel_row_q && last_turn_q);

  assign valid_o = !idle;
  assign place_o = '{
          reads: state_q == Data,
          base: base_q,
          row: row_q,
          y: y_q,
          x: x_q,
          more_rows: {kernel_rows_left_q > 12'd1, kernel_rows_left_q > 12'd0},
          ends_run: last_piece_q,
          b_address: b_address_q
      };

  always_comb begin
    step_o = '{ends_sum: 1'b1, weight_row: weight_row_q, phase: phase_q, default: '0};
    step_o.token.parameters = state_q == Parameters;
    step_o.addend = state_q == Addends;
    if (state_q == Data) begin
      step_o.ends_sum = ends_sum;
      step_o.token = '{
          parameters: 1'b0,
          shift: 1'b1,
          fire: fire,
          emit: emit,
          partial: partial,
          pair: command_i.paired && !(last_row_q && command_i.odd_rows),
          ends_row: ends_row,
          ends_tile: ends_tile,
          ends_command: ends_command
      };
      // Each turn's products go to the output lanes by themselves.
      if (command_i.horner) {step_o.token.emit, step_o.token.partial} = {1'b1, !ends_sum};
    end
  end

  always_ff @(posedge clk_i) begin
    if (!(state_q inside {Parameters, Addends})) vectors_to_read_q <= command_i.vectors_last;
    else if (advance_i && vectors_to_read_q == '0) vectors_to_read_q <= command_i.vectors_last;
    else if (advance_i) vectors_to_read_q <= vectors_to_read_q - 1'b1;

    if (!rst_ni) begin
      state_q <= Idle;
    end else if (start_i) begin
      state_q <= Parameters;
    end else if (advance_i) begin
      unique case (state_q)
        Parameters: if (vectors_to_read_q == '0) state_q <= command_i.adds ? Addends : Data;
        Addends: if (vectors_to_read_q == '0) state_q <= Data;
        Data: begin
          pause_q <= pace_i.pause - 1'b1;
          new_tile_q <= ends_tile && from_ring_q;
          // A convolution's outputs are spaced by the skipper.
          if (ends_command) state_q <= Idle;
          else if (emit && !partial && pauses_q) state_q <= Pause;
          else if (ends_tile && from_ring_q) state_q <= Parameters;
          else if (ends_sum && command_i.adds) state_q <= Addends;
        end
        Pause: begin
          pause_q <= pause_q - 1'b1;
          if (pause_q == '0) state_q <= new_tile_q ? Parameters : Data;
        end
        default: ;
      endcase
    end
  end

  // The place in the weight ring. A tile is its rows of parameters, and then its weights.
  always_ff @(posedge clk_i) begin
    if (idle) begin
      {weight_row_q, tile_row_q} <= {2{command_i.weight_row}};
      phase_q <= '0;
      tail_q <= (StepBits + 1)'(command_i.run_last[StepBits-1:0]) +
                (StepBits + 1)'({command_i.run_gap, !command_i.run_gap});
    end else if (advance_i && state_q == Parameters) begin
      {weight_row_q, first_weight_row_q} <= {2{weight_row_q + 1'b1}};
    end else if (advance_i && state_q == Data) begin
      automatic logic [StepBits:0] reach = last_piece_q ? (StepBits + 1)'(phase_q) + tail_q
                                                        : {2'd2, phase_q};
      automatic logic [3:0] rows =
          conv_q ? rows_of({reach[StepBits:LaneBits], 2'b0}, command_i.shape) : 4'(ends_turn);
      if (ends_tile) {weight_row_q, tile_row_q} <= {2{tile_row_q + command_i.tile_rows}};
      else if (ends_sum) weight_row_q <= first_weight_row_q;
      else weight_row_q <= weight_row_q + weight_row_t'(rows);
      phase_q <= conv_q && !ends_sum ? reach[LaneBits-1:0] : '0;
    end
  end

  // Each level restarts the levels within it. While idle, all of them restart.
  always_ff @(posedge clk_i) begin
    if (state_q == Addends && advance_i) b_address_q <= b_address_q + chip_address_t'(Columns);
    if (idle || (state_q == Data && advance_i)) begin
      pieces_left_q <= pieces_left_q - 1'b1;
      last_piece_q <= pieces_left_q == 16'd1;
      x_q <= x_q + 22'(conv_q ? StepBytes : Columns);
      gathered_q <= ends_turn ? '0 : gathered_q + 3'(fire || !command_i.relay);
      if (command_i.relay && !fire) slide_wait_q <= slide_wait_q - 1'b1;

      if (idle || last_piece_q) begin
        pieces_left_q <= pieces_last;
        last_piece_q <= pieces_last == '0;
        kernel_columns_left_q <= kernel_columns_left_q - 1'b1;
        last_kernel_column_q <= kernel_columns_left_q == 12'd1;
        last_turn_q <= kernel_columns_left_q <= 12'(WindowColumns);
        {x_q, run_x_q} <= {2{run_x_q + 22'(command_i.x_tap_step)}};
      end
      if (idle || ends_kernel_row) begin
        kernel_columns_left_q <= command_i.kernel_columns_last;
        last_kernel_column_q <= command_i.kernel_columns_last == '0;
        last_turn_q <= command_i.kernel_columns_last < 12'(WindowColumns);
        if (!slide_q) slide_wait_q <= 8'(command_i.slide_lead);
        kernel_rows_left_q <= kernel_rows_left_q - 12'(one_row ? 1 : WindowRows);
        last_kernel_row_q <= one_row ? kernel_rows_left_q < 12'd2
                                     : kernel_rows_left_q < 12'(2 * WindowRows);
        {x_q, run_x_q} <= {2{first_x_q}};
        row_q <= ring_add(row_q, read_step_q);
        y_q <= y_q + 18'(command_i.y_read_step);
      end
      if (idle || ends_sum) begin
        kernel_rows_left_q <= command_i.kernel_rows_last;
        last_kernel_row_q <= one_row ? command_i.kernel_rows_last == '0
                                     : command_i.kernel_rows_last < 12'(WindowRows);
        columns_left_q <= columns_left_q - 1'b1;
        last_column_q <= columns_left_q == 16'd1;
        {x_q, run_x_q, first_x_q} <= {3{first_x_q + 22'(command_i.x_step)}};
        {row_q, y_q} <= {first_row_q, first_y_q};
        b_address_q <= b_address_q + command_i.b_column_step;
        gathered_q <= '0;
        if (slide_q) begin
          slide_wait_q <= (slide_wait_q == '0 ? command_i.slide_stride : slide_wait_q) - 1'b1;
        end
      end
      if (idle || ends_row) begin
        columns_left_q <= command_i.columns_last;
        last_column_q <= command_i.columns_last == '0;
        rows_left_q <= rows_left_q - 1'b1;
        last_row_q <= rows_left_q == 16'd1;
        {x_q, run_x_q, first_x_q} <= {3{command_i.x}};
        {row_q, first_row_q} <= {2{ring_add(first_row_q, row_step_q)}};
        {y_q, first_y_q} <= {2{first_y_q + 18'(command_i.y_step)}};
        {b_address_q, b_row_q} <= {2{b_row_q + command_i.b_row_step}};
        slide_wait_q <= 8'(command_i.slide_lead);
      end
      if (idle || ends_tile) begin
        rows_left_q <= command_i.rows_last;
        last_row_q <= command_i.rows_last == '0;
        vectors_left_q <= vectors_left_q + ~16'(command_i.vectors_last);
        last_tile_q <= vectors_left_q <= 16'({command_i.vectors_last, 1'b1});
        {row_q, first_row_q} <= {2{command_i.a_row}};
        {y_q, first_y_q} <= {2{command_i.y}};
        {b_address_q, b_row_q, b_tile_q} <= {3{b_tile_q + chip_address_t'(command_i.b_tile_step)}};
        base_q <= base_q + chip_address_t'(command_i.a_tile_step);
      end
      if (idle) begin
        automatic logic [15:0] vectors_last = command_i.routine
            ? command_i.channels_last >> $clog2(MathLanes) : command_i.channels_last >> ColumnBits;
        vectors_left_q <= vectors_last;
        last_tile_q <= vectors_last <= 16'(command_i.vectors_last);
        {b_address_q, b_row_q, b_tile_q} <= {3{command_i.b_address}};
        base_q <= command_i.a_base;
        read_step_q <= ring_step(command_i.a_read_step, command_i.a_size);
        row_step_q <= ring_step(command_i.a_row_step, command_i.a_size);
      end
    end
  end
endmodule
