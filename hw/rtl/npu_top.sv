// SPDX-License-Identifier: MIT
// The engine: an AXI4-Lite register port, an AXI master of one or two ports and a level interrupt.
module npu_top
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter Engine = "fpga-256",  // a name in hw/spec/engine.toml
    localparam engine_t Shape = engine_of(engine_name_t'(Engine)),
    localparam int BusBytes = Shape.bus_bytes,
    localparam int Ports = Shape.ports
) (
    input  logic clk_i,
    input  logic rst_ni,  // synchronous
    output logic irq_o,

    input  logic        s_axil_awvalid,
    output logic        s_axil_awready,
    input  logic [11:0] s_axil_awaddr,
    input  logic        s_axil_wvalid,
    output logic        s_axil_wready,
    input  logic [31:0] s_axil_wdata,
    input  logic [ 3:0] s_axil_wstrb,
    output logic        s_axil_bvalid,
    input  logic        s_axil_bready,
    output logic [ 1:0] s_axil_bresp,
    input  logic        s_axil_arvalid,
    output logic        s_axil_arready,
    input  logic [11:0] s_axil_araddr,
    output logic        s_axil_rvalid,
    input  logic        s_axil_rready,
    output logic [31:0] s_axil_rdata,
    output logic [ 1:0] s_axil_rresp,

    // Every transaction has the same ID, so the master has no ID signals. A second port only reads,
    // and has the upper half of each of these signals.
    output logic [           Ports-1:0] m_axi_arvalid,
    input  logic [           Ports-1:0] m_axi_arready,
    output logic [        40*Ports-1:0] m_axi_araddr,
    output logic [         8*Ports-1:0] m_axi_arlen,
    output logic [         3*Ports-1:0] m_axi_arsize,
    output logic [         2*Ports-1:0] m_axi_arburst,
    output logic [         4*Ports-1:0] m_axi_arcache,
    output logic [         3*Ports-1:0] m_axi_arprot,
    input  logic [           Ports-1:0] m_axi_rvalid,
    output logic [           Ports-1:0] m_axi_rready,
    input  logic [8*BusBytes*Ports-1:0] m_axi_rdata,
    input  logic [         2*Ports-1:0] m_axi_rresp,
    input  logic [           Ports-1:0] m_axi_rlast,

    output logic                  m_axi_awvalid,
    input  logic                  m_axi_awready,
    output logic [          39:0] m_axi_awaddr,
    output logic [           7:0] m_axi_awlen,
    output logic [           2:0] m_axi_awsize,
    output logic [           1:0] m_axi_awburst,
    output logic [           3:0] m_axi_awcache,
    output logic [           2:0] m_axi_awprot,
    output logic                  m_axi_wvalid,
    input  logic                  m_axi_wready,
    output logic [8*BusBytes-1:0] m_axi_wdata,
    output logic [  BusBytes-1:0] m_axi_wstrb,
    output logic                  m_axi_wlast,
    input  logic                  m_axi_bvalid,
    output logic                  m_axi_bready,
    input  logic [           1:0] m_axi_bresp
);
  localparam int Columns = Shape.columns;
  localparam int Sets = Shape.sets;
  localparam int Pixels = Shape.pixels;
  localparam int DspBits = Shape.dsp_bits;
  localparam int WordBytes = Shape.word_bytes;
  localparam int BeatBytes = Ports * BusBytes;  // that reach the memories in a cycle
  localparam int ActivationRows = Shape.activation_kib * 1024 / (ActivationBanks * WordBytes);
  localparam int WeightRows = Shape.weight_rows;
  localparam bit Parks = Shape.parks != 0;
  localparam bit UltraRam = Shape.ultra_ram != 0;
  localparam int TableBytes = UltraRam ? 4 : BusBytes;  // in a row of a look-up table
  localparam int TableParts = BusBytes / TableBytes;  // the rows in a beat
  localparam int TableRowBits = $clog2(TableSlots * 256 / TableBytes);
  localparam int Fetch = int'(UnitCompute);  // the fetcher takes this unit's place at the MMU

  if (Shape == '0) begin : g_unknown
    $error("Engine is none of the names in hw/spec/engine.toml");
  end
  if (Parks && WordBytes != 2 * BeatBytes) begin : g_cannot_park
    $error("An engine that parks weights needs words of two beats");
  end

  // Incrementing full-width bursts to cacheable, non-secure data. The cache bits let a coherent
  // port snoop, and a wider port upsize.
  assign {m_axi_arsize, m_axi_awsize} = {(Ports + 1) {3'($clog2(BusBytes))}};
  assign {m_axi_arburst, m_axi_awburst} = {(Ports + 1) {2'b01}};
  assign {m_axi_arcache, m_axi_awcache} = {(Ports + 1) {4'b1111}};
  assign {m_axi_arprot, m_axi_awprot} = {(Ports + 1) {3'b010}};
  assign m_axi_bready = 1'b1;

  // Beats are counted, and only bit 1 of a response tells an error.
  logic unused_inputs;
  logic [Ports-1:0] read_errors;
  assign unused_inputs = ^{m_axi_rlast, m_axi_rresp, m_axi_bresp[0]};
  for (genvar p = 0; p < Ports; p++) begin : g_response
    assign read_errors[p] = m_axi_rresp[2*p+1];
  end

  // Job control
  logic start, clear, abort, busy, finish, zero_counters, clearing, running, active;
  logic [StampBits-1:0] watchdog;
  frame_t page_table;
  logic [31:0] stream_address, stream_size, region_base, fault_address, command_address;
  logic [15:0][31:0] counters;
  logic [31:0] dram_addresses[Units];
  logic [3:0] region;
  /* verilator lint_off UNUSEDSIGNAL */
  logic [11:0] clear_row;
  /* verilator lint_on UNUSEDSIGNAL */
  fault_e fault, page_fault;
  logic [1:0] fault_client;
  logic bad_command, dispatched_all, all_finished, read_idle, write_idle, read_error, write_error;

  npu_registers #(
      .ArrayWord(array_word_t'{
          lanes: 5'(Lanes),
          shuffles: Shape.shuffles != 0,
          adds: Shape.adds != 0,
          columns: 8'(Columns),
          bus_bytes: 6'(BusBytes),
          math: 2'($clog2(Shape.math_lanes)),
          sets: 3'(Sets),
          pixels: 3'(Pixels),
          ports: 2'(Ports),
          default: '0
      }),
      .MemoryWord(memory_word_t'{
          activation_kib: 16'(Shape.activation_kib),
          weight_rows: 15'(WeightRows),
          parks: Parks
      })
  ) u_registers (
      .clk_i,
      .rst_ni,
      .awvalid_i(s_axil_awvalid),
      .awready_o(s_axil_awready),
      .awaddr_i(s_axil_awaddr),
      .wvalid_i(s_axil_wvalid),
      .wready_o(s_axil_wready),
      .wdata_i(s_axil_wdata),
      .wstrb_i(s_axil_wstrb),
      .bvalid_o(s_axil_bvalid),
      .bready_i(s_axil_bready),
      .bresp_o(s_axil_bresp),
      .arvalid_i(s_axil_arvalid),
      .arready_o(s_axil_arready),
      .araddr_i(s_axil_araddr),
      .rvalid_o(s_axil_rvalid),
      .rready_i(s_axil_rready),
      .rdata_o(s_axil_rdata),
      .rresp_o(s_axil_rresp),
      .irq_o,
      .start_o(start),
      .clear_o(clear),
      .abort_o(abort),
      .watchdog_o(watchdog),
      .page_table_o(page_table),
      .command_address_o(stream_address),
      .command_size_o(stream_size),
      .region_i(region),
      .region_base_o(region_base),
      .busy_i(busy),
      .finish_i(finish),
      .fault_i(fault),
      .fault_address_i(fault_address),
      .counters_i(counters)
  );

  npu_control #(
      .ClearRows(ActivationRows)
  ) u_control (
      .clk_i,
      .rst_ni,
      .start_i(start),
      .clear_i(clear),
      .abort_i(abort),
      .watchdog_i(watchdog),
      .cycles_i(StampBits'(counters[CounterCycles])),
      .busy_o(busy),
      .finish_o(finish),
      .fault_o(fault),
      .fault_address_o(fault_address),
      .page_fault_i(page_fault),
      .page_address_i(dram_addresses[fault_client]),
      .bad_command_i(bad_command),
      .command_address_i(command_address),
      .bus_error_i(read_error || write_error),
      .work_done_i(dispatched_all && all_finished),
      .bus_idle_i(read_idle && write_idle),
      .zero_counters_o(zero_counters),
      .clearing_o(clearing),
      .clear_row_o(clear_row),
      .running_o(running),
      .active_o(active)
  );

  // Commands
  lookup_t [Units-1:0] lookups;
  lookup_t hint;
  logic hint_taken;
  mapping_t mapping;
  progress_t [Units-1:0] finished;
  logic [Units-1:0] grants, pushes, queues_full, dispatches, shown, released, takes, begins, ends;
  logic [Units-1:0] burst_valid, burst_ready;
  burst_t bursts[Units], table_burst;
  logic table_burst_valid, table_burst_ready, word_valid, word_ready, exhausted;
  logic [63:0] word, queued_word;
  compute_t compute_command;
  /* verilator lint_off UNUSEDSIGNAL */
  transfer_t weight_command;
  logic [Units-1:0] units_busy, walker_begins;
  /* verilator lint_on UNUSEDSIGNAL */
  logic is_parked, parked_take, parked_begin;

  assign is_parked = Parks && weight_command.special && weight_command.is_signed;

  logic [5:0] beat_valid;
  chip_address_t beat_chip;
  logic [BeatBytes-1:0] beat_mask;
  logic [8*BeatBytes-1:0] beat_data;
  logic [1:0] beats_taken;
  logic beat_ends_command, beat_is_signed, beat_halves;
  logic [7:0] beat_zero_point;

  npu_fetch #(
      .BusBytes(BusBytes)
  ) u_fetch (
      .clk_i,
      .rst_ni(running),
      .address_i(stream_address),
      .size_i(stream_size),
      .lookup_o(lookups[Fetch]),
      .address_o(dram_addresses[Fetch]),
      .grant_i(grants[Fetch]),
      .mapping_i(mapping),
      .burst_valid_o(burst_valid[Fetch]),
      .burst_o(bursts[Fetch]),
      .burst_ready_i(burst_ready[Fetch]),
      .fill_i(beat_valid[SinkFetch]),
      .fill_data_i(beat_data[8*BusBytes-1:0]),
      .word_valid_o(word_valid),
      .word_o(word),
      .word_ready_i(word_ready),
      .exhausted_o(exhausted)
  );

  npu_dispatch u_dispatch (
      .clk_i,
      .rst_ni(running),
      .stream_address_i(stream_address),
      .word_valid_i(word_valid),
      .word_i(word),
      .word_ready_o(word_ready),
      .exhausted_i(exhausted),
      .region_o(region),
      .region_base_i(region_base),
      .hint_o(hint),
      .hint_taken_i(hint_taken),
      .push_o(pushes),
      .word_o(queued_word),
      .full_i(queues_full),
      .dispatch_o(dispatches),
      .done_o(dispatched_all),
      .bad_command_o(bad_command),
      .command_address_o(command_address)
  );

  for (genvar u = 0; u < Units; u++) begin : g_unit
    localparam bit Computes = u == int'(UnitCompute);
    localparam int CommandBits = Computes ? $bits(compute_t) : $bits(transfer_t);

    logic [CommandBits-1:0] command;

    npu_queue #(
        .CommandBits(CommandBits),
        .Words(Computes ? 512 : QueuedTransfers * CommandBits / 64)
    ) u_queue (
        .clk_i,
        .rst_ni(running),
        .push_i(pushes[u]),
        .word_i(queued_word),
        .full_o(queues_full[u]),
        .finished_i(finished),
        .valid_o(shown[u]),
        .released_o(released[u]),
        .command_o(command),
        .take_i(takes[u])
    );

    if (Computes) begin : g_compute
      assign compute_command = command;
      assign {begins[u], walker_begins[u]} = {takes[u], 1'b0};
    end else begin : g_transfer
      localparam bit IsWeight = u == int'(UnitWeight);

      logic take;

      if (IsWeight) begin : g_weight
        assign weight_command = command;
      end
      assign takes[u]  = take || (IsWeight && parked_take);
      assign begins[u] = walker_begins[u] || (IsWeight && parked_begin);

      npu_walker #(
          .BusBytes(BusBytes)
      ) u_walker (
          .clk_i,
          .rst_ni(running),
          .valid_i(shown[u] && !(IsWeight && is_parked)),
          .released_i(released[u]),
          .command_i(command),
          .take_o(take),
          .begin_o(walker_begins[u]),
          .lookup_o(lookups[u]),
          .address_o(dram_addresses[u]),
          .grant_i(grants[u]),
          .mapping_i(mapping),
          .burst_valid_o(burst_valid[u]),
          .burst_o(bursts[u]),
          .burst_ready_i(burst_ready[u])
      );
    end
  end

  // DRAM
  read_t reads[WindowRows+1], compute_reads[WindowRows];
  logic [WindowRows:0][8*WordBytes-1:0] read_data;
  logic table_written, load_ready, plain_ready, code_ready, store_ready, dma_waiting, dma_starved;
  logic [6:0] stamp_index;
  logic [63:0] stamp;
  burst_t read_bursts[4];
  /* verilator lint_off UNUSEDSIGNAL */
  logic spare_valid, spare_ready, spare_landed;
  /* verilator lint_on UNUSEDSIGNAL */
  chip_address_t spare_address;

  npu_mmu #(
      .BusBytes(BusBytes),
      .Clients(Units),
      .WritingClient(int'(UnitStore))
  ) u_mmu (
      .clk_i,
      .rst_ni(running),
      .page_table_i(page_table),
      .lookup_i(lookups),
      .grant_o(grants),
      .mapping_o(mapping),
      .fault_o(page_fault),
      .fault_client_o(fault_client),
      .hint_i(hint),
      .hint_taken_o(hint_taken),
      .burst_valid_o(table_burst_valid),
      .burst_o(table_burst),
      .burst_ready_i(table_burst_ready),
      .fill_i(beat_valid[SinkTlb]),
      .fill_address_i(beat_chip[10:0]),
      .fill_data_i(beat_data[8*BusBytes-1:0])
  );

  assign read_bursts = '{table_burst, bursts[Fetch], bursts[UnitWeight], bursts[UnitLoad]};

  npu_axi_read #(
      .BusBytes(BusBytes),
      .Ports(Ports)
  ) u_read (
      .clk_i,
      .rst_ni(active),
      .running_i(running),
      .idle_o(read_idle),
      .error_o(read_error),
      .burst_valid_i({
        burst_valid[UnitLoad], burst_valid[UnitWeight], burst_valid[Fetch], table_burst_valid
      }),
      .burst_i(read_bursts),
      .burst_ready_o({
        burst_ready[UnitLoad], burst_ready[UnitWeight], burst_ready[Fetch], table_burst_ready
      }),
      .load_yields_i(Parks && bursts[UnitLoad].is_signed),
      .arvalid_o(m_axi_arvalid),
      .arready_i(m_axi_arready),
      .araddr_o(m_axi_araddr),
      .arlen_o(m_axi_arlen),
      .rvalid_i(m_axi_rvalid),
      .rready_o(m_axi_rready),
      .rdata_i(m_axi_rdata),
      .rerror_i(read_errors),
      .beat_valid_o(beat_valid),
      .beat_chip_o(beat_chip),
      .beat_mask_o(beat_mask),
      .beat_data_o(beat_data),
      .beat_ends_command_o(beat_ends_command),
      .beat_is_signed_o(beat_is_signed),
      .beat_halves_o(beat_halves),
      .beat_zero_point_o(beat_zero_point),
      .beat_ready_i({code_ready, load_ready && table_written, load_ready, plain_ready, 2'b11}),
      .beats_taken_o(beats_taken)
  );

  npu_axi_write #(
      .WordBytes(WordBytes),
      .BusBytes(BusBytes)
  ) u_write (
      .clk_i,
      .rst_ni(active),
      .running_i(running),
      .idle_o(write_idle),
      .error_o(write_error),
      .end_o(ends[UnitStore]),
      .burst_valid_i(burst_valid[UnitStore]),
      .burst_i(bursts[UnitStore]),
      .burst_ready_o(burst_ready[UnitStore]),
      .read_o(reads[WindowRows]),
      .read_ready_i(store_ready),
      .read_data_i(read_data[WindowRows][8*BusBytes-1:0]),
      .stamp_index_o(stamp_index),
      .stamp_i(stamp),
      .spare_valid_i(spare_valid),
      .spare_address_i(spare_address),
      .spare_ready_o(spare_ready),
      .spare_landed_o(spare_landed),
      .awvalid_o(m_axi_awvalid),
      .awready_i(m_axi_awready),
      .awaddr_o(m_axi_awaddr),
      .awlen_o(m_axi_awlen),
      .wvalid_o(m_axi_wvalid),
      .wready_i(m_axi_wready),
      .wdata_o(m_axi_wdata),
      .wstrb_o(m_axi_wstrb),
      .wlast_o(m_axi_wlast),
      .bvalid_i(m_axi_bvalid),
      .berror_i(m_axi_bresp[1])
  );

  // On-chip memories and the compute unit
  logic result_valid, weights_read, bank_conflict, table_write_q;
  chip_address_t result_address;
  logic [Columns-1:0] result_mask;
  logic [8*Columns-1:0] result_data;
  logic [Lanes-1:0][$clog2(WeightRows)-1:0] weight_rows;
  logic [Lanes-1:0][Sets*Columns*OperandBits-1:0] weights;
  logic [5:0] lane_steps;
  logic [TableRowBits-1:0] table_row_q;
  logic parked_valid, parked_ends_run;
  logic [2*BeatBytes-1:0] parked_mask;
  logic [16*BeatBytes-1:0] parked_data;
  logic [8*TableBytes-1:0] table_data_q;
  logic [1:0] table_part_q;

  for (genvar p = 0; p < WindowRows; p++) begin : g_port
    assign reads[p] = compute_reads[p];
  end

  // A beat stays a cycle for each row of a table. Short rows spare each column a wide multiplexer.
  assign table_written = TableParts == 1 || table_part_q == 2'(TableParts - 1);

  always_ff @(posedge clk_i) begin
    if (TableParts == 1 || !beat_valid[SinkTable] || (table_written && load_ready)) table_part_q <= '0;
    else if (!table_written) table_part_q <= table_part_q + 1'b1;
    table_write_q <= beat_valid[SinkTable] || clearing;
    table_row_q <= clearing ? TableRowBits'(clear_row)
        : TableRowBits'(32'(beat_chip) / BusBytes * TableParts | 32'(table_part_q) % TableParts);
    table_data_q <= clearing ? '0 : beat_data[32'(table_part_q)%TableParts*8*TableBytes+:8*TableBytes];
  end

  // A table's beats also pass the load port, writing nothing, so that loads end in order.
  npu_activation_memory #(
      .WordBytes(WordBytes),
      .Columns(Columns),
      .BusBytes(BeatBytes),
      .StoreBytes(Parks ? WordBytes : BeatBytes),
      .Rows(ActivationRows),
      .Style(UltraRam ? "ultra" : "block")
  ) u_activations (
      .clk_i,
      .rst_ni(active),
      .clearing_i(clearing),
      .clear_row_i(clear_row[$clog2(ActivationRows)-1:0]),
      .read_i(reads),
      .read_data_o(read_data),
      .store_ready_o(store_ready),
      .result_valid_i(result_valid),
      .result_address_i(result_address),
      .result_mask_i(result_mask),
      .result_data_i(result_data),
      .load_valid_i(beat_valid[SinkActivations] || (beat_valid[SinkTable] && table_written)),
      .load_address_i(beat_chip),
      .load_mask_i(beat_valid[SinkTable] ? '0 : beat_mask),
      .load_data_i(beat_data),
      .load_ends_command_i(beat_ends_command),
      .load_ready_o(load_ready),
      .load_end_o(ends[UnitLoad]),
      .dma_waiting_o(dma_waiting),
      .dma_starved_o(dma_starved)
  );

  if (Parks) begin : g_parks
    npu_parked_reader #(
        .WordBytes(WordBytes)
    ) u_parked (
        .clk_i,
        .rst_ni(running),
        .released_i(released[UnitWeight] && is_parked),
        .command_i(weight_command),
        .unit_busy_i(units_busy[UnitWeight]),
        .walker_begins_i(walker_begins[UnitWeight]),
        .take_o(parked_take),
        .begin_o(parked_begin),
        .read_valid_o(spare_valid),
        .read_address_o(spare_address),
        .read_ready_i(spare_ready),
        .landed_i(spare_landed),
        .landed_data_i(read_data[WindowRows]),
        .word_valid_o(parked_valid),
        .word_ready_i(code_ready),
        .word_mask_o(parked_mask),
        .word_data_o(parked_data),
        .word_ends_run_o(parked_ends_run)
    );
  end else begin : g_no_parking
    assign {parked_take, parked_begin, spare_valid, spare_address} = '0;
    assign {parked_valid, parked_mask, parked_data, parked_ends_run} = '0;
  end

  npu_weight_ring #(
      .Columns(Sets * Columns),
      .BeatBytes(BeatBytes),
      .Rows(WeightRows),
      .Parks(Shape.parks)
  ) u_weights (
      .clk_i,
      .rst_ni(running),
      .clearing_i(clearing),
      .clear_row_i(clear_row[$clog2(WeightRows)-1:0]),
      .plain_valid_i(beat_valid[SinkWeights]),
      .plain_ready_o(plain_ready),
      .code_valid_i(beat_valid[SinkCode]),
      .code_ready_o(code_ready),
      .load_address_i(beat_chip),
      .load_mask_i(beat_mask),
      .load_data_i(beat_data),
      .load_is_signed_i(beat_is_signed),
      .load_halves_i(beat_halves && Shape.math_lanes != 0),
      .load_zero_point_i(beat_zero_point),
      .load_ends_command_i(beat_ends_command),
      .load_end_o(ends[UnitWeight]),
      .parked_valid_i(parked_valid),
      .parked_address_i(weight_command.chip),
      .parked_mask_i(parked_mask),
      .parked_data_i(parked_data),
      .parked_ends_run_i(parked_ends_run),
      .read_i(weights_read),
      .row_i(weight_rows),
      .weights_o(weights)
  );

  npu_compute #(
      .Columns(Columns),
      .Sets(Sets),
      .Pixels(Pixels),
      .Adds(Shape.adds != 0),
      .Shuffles(Shape.shuffles != 0),
      .MathLanes(Shape.math_lanes),
      .DspBits(DspBits),
      .LutCorners(Shape.lut_corners != 0),
      .WordBytes(WordBytes),
      .SkipperSteps(Shape.skipper_steps),
      .TableRam(UltraRam ? RamUltra : Shape.block_tables != 0 ? RamBlock : RamDistributed),
      .TableBytes(TableBytes),
      .WeightRows(WeightRows)
  ) u_compute (
      .clk_i,
      .rst_ni(running),
      .released_i(released[UnitCompute]),
      .command_i(compute_command),
      .take_o(takes[UnitCompute]),
      .end_o(ends[UnitCompute]),
      .pause_i(dma_starved),
      .clearing_i(clearing),
      .clear_row_i(clear_row[4:0]),
      .read_o(compute_reads),
      .read_data_i(read_data[WindowRows-1:0]),
      .weights_read_o(weights_read),
      .weight_rows_o(weight_rows),
      .weights_i(weights),
      .result_valid_o(result_valid),
      .result_address_o(result_address),
      .result_mask_o(result_mask),
      .result_data_o(result_data),
      .table_write_i(table_write_q),
      .table_row_i(table_row_q),
      .table_data_i(table_data_q),
      .lane_steps_o(lane_steps),
      .bank_conflict_o(bank_conflict)
  );

  npu_counters #(
      .BusBytes(BusBytes)
  ) u_counters (
      .clk_i,
      .zero_i(zero_counters),
      .active_i(active),
      .clearing_i(clearing),
      .clear_row_i(clear_row[4:0]),
      .dispatch_i(dispatches),
      .waiting_i(shown & ~released),
      .begin_i(begins),
      .end_i(ends),
      .finished_o(finished),
      .busy_o(units_busy),
      .all_finished_o(all_finished),
      .read_beats_i(beats_taken),
      .write_beat_i(m_axi_wvalid && m_axi_wready),
      .lane_steps_i(lane_steps),
      .tlb_miss_i(table_burst_ready),
      .bank_conflict_i(bank_conflict),
      .dma_conflict_i(dma_waiting),
      .counters_o(counters),
      .stamp_index_i(stamp_index),
      .stamp_o(stamp)
  );
endmodule
