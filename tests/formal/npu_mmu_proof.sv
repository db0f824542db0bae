// SPDX-License-Identifier: MIT
// The MMU. At reset the solver picks a page and the two table entries that map it, so what holds
// for that page holds for all. The rest of memory reads as anything.
`include "rules.svh"

module npu_mmu_proof
  import npu_spec_pkg::*;
  import npu_pkg::*;
  import npu_formal_pkg::*;
#(
    parameter int BusBytes = 8
) (
    input logic clk_i,
    input logic rst_ni,

    input frame_t    root_i,
    input page_t     page_i,
    input pte_word_t table_entry_i,
    input pte_word_t leaf_entry_i,

    input lookup_t [     Units-1:0] lookup_i,
    input lookup_t                  hint_i,
    input logic                     burst_ready_i,
    input logic                     fill_i,
    input logic    [           3:0] fill_line_i,
    input logic    [8*BusBytes-1:0] fill_data_i,
    input logic    [8*BusBytes-1:0] ram_data_i
);
  `FIRST_CYCLE

  localparam int Lines = 16;
  localparam int Beats = LineBytes / BusBytes;
  localparam int Words = BusBytes / 4;

  typedef logic [$clog2(Beats)-1:0] beat_t;
  typedef logic [4:0] index_t;  // of an entry in its line

  frame_t root_q;
  page_t page_q;
  pte_word_t table_entry_q, leaf_entry_q;
  logic [Units-1:0] grant_o;
  mapping_t mapping_o;
  logic burst_valid_o, offering_q;
  burst_t burst_o, offered_q;
  logic [3:0] burst_line;
  beat_t fill_beat;

  npu_mmu #(
      .BusBytes(BusBytes),
      .Clients(Units),
      .WritingClient(int'(UnitStore))
  ) dut (
      .*,
      .page_table_i(root_q),
      .hint_taken_o(),
      .fault_o(),
      .fault_client_o(),
      .fill_address_i({fill_line_i, fill_beat, $clog2(BusBytes)'(0)})
  );

  always_ff @(posedge clk_i) begin
    if (!rst_ni) {root_q, page_q} <= {root_i, page_i};
    if (!rst_ni) {table_entry_q, leaf_entry_q} <= {table_entry_i, leaf_entry_i};
    offering_q <= rst_ni && burst_valid_o && !burst_ready_i;
    offered_q  <= burst_o;
  end

  // Memory. Lines may arrive in any order, each with its beats in turn.
  index_t table_index, leaf_index;
  logic reads_table, reads_leaf;
  logic [Lines-1:0] pending_q, from_table_q, from_leaf_q;
  beat_t [Lines-1:0] beats_q;

  // A read that ends in a bus error gives zeros.
  function automatic logic holds(logic [8*BusBytes-1:0] beat, index_t index, pte_word_t entry);
    logic [31:0] word = beat[32*index[$clog2(Words)-1:0]+:32];
    return word == entry || word == '0;
  endfunction

  function automatic beat_t beat_of(index_t index);
    return beat_t'(index >> $clog2(Words));
  endfunction

  assign {table_index, leaf_index} = {page_q[14:10], page_q[4:0]};
  assign reads_table = burst_o.address == {root_q, page_q[19:15], 7'b0};
  assign reads_leaf = burst_o.address == {table_entry_q.page, page_q[9:5], 7'b0};
  assign burst_line = burst_o.chip[10:7];
  assign fill_beat = beats_q[fill_line_i];

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Lines; i++) begin
      if (fill_i && fill_line_i == 4'(i)) begin
        beats_q[i] <= beats_q[i] + 1'b1;
        if (&beats_q[i]) pending_q[i] <= 1'b0;
      end
      if (burst_valid_o && burst_ready_i && burst_line == 4'(i)) begin
        {pending_q[i], from_table_q[i], from_leaf_q[i]} <= {1'b1, reads_table, reads_leaf};
        beats_q[i] <= '0;
      end
    end
    if (!rst_ni) pending_q <= '0;
  end

  `ASSUME(!fill_i || pending_q[fill_line_i])
  `ASSUME(!(fill_i && from_table_q[fill_line_i] && fill_beat == beat_of(table_index)) ||
          holds(fill_data_i, table_index, table_entry_q))
  `ASSUME(!(fill_i && from_leaf_q[fill_line_i] && fill_beat == beat_of(leaf_index)) ||
          holds(fill_data_i, leaf_index, leaf_entry_q))

  // The cache's RAM. Where one of the two entries would lie in a line, a read returns the entry if
  // that was written last. Any other read, and one that collides with a write, returns anything.
  logic [1:0][Lines-1:0] stored_q;  // by level: the table's, then the leaf's
  logic [1:0] read_back_q;

  for (genvar level = 0; level < 2; level++) begin : g_level
    index_t index;
    pte_word_t entry;
    logic [3:0] read_line, write_line;
    beat_t read_beat, write_beat;

    assign {index, entry} = level == 1 ? {leaf_index, leaf_entry_q} : {table_index, table_entry_q};
    assign {read_line, read_beat} = dut.u_lines.read_row_i;
    assign {write_line, write_beat} = dut.u_lines.write_row_i;

    always_ff @(posedge clk_i) begin
      read_back_q[level] <= dut.u_lines.read_i && read_beat == beat_of(index) &&
                            stored_q[level][read_line];
      if (dut.u_lines.write_i && write_beat == beat_of(index)) begin
        stored_q[level][write_line] <= holds(dut.u_lines.write_data_i, index, entry);
        if (write_line == read_line) read_back_q[level] <= 1'b0;
      end
      if (!rst_ni) {stored_q[level], read_back_q[level]} <= '0;
    end

    `ASSUME(!read_back_q[level] || holds(ram_data_i, index, entry))
  end

  // Clients.
  logic [Units-1:0] asking_q;
  page_t [Units-1:0] asked_q;

  for (genvar c = 0; c < Units; c++) begin : g_client
    logic granted;

    always_ff @(posedge clk_i) begin
      asking_q[c] <= rst_ni && lookup_i[c].valid && !grant_o[c];
      asked_q[c]  <= lookup_i[c].page;
    end

    assign granted = grant_o[c] && mapping_o.page == page_q;

    `ASSUME(!asking_q[c] || (lookup_i[c].valid && lookup_i[c].page == asked_q[c]))

    `RULE(GrantAsked, !grant_o[c] || (asking_q[c] && mapping_o.page == asked_q[c]))
    `RULE(GrantPermitted,
          !granted || (table_entry_q.read &&
                       (c == int'(UnitStore) ? leaf_entry_q.write : leaf_entry_q.read)))
    `RULE(GrantTranslated, !granted || mapping_o.frame == leaf_entry_q.page)
  end

  // The MMU's own reads. A tag says which line of which table a burst is for.
  logic [15:0] table_tag, leaf_tag, burst_tag;

  assign table_tag = {1'b1, 10'b0, page_q[19:15]};
  assign leaf_tag = {1'b0, page_q[19:5]};
  assign burst_tag = dut.tags_q[burst_line];

  `RULE(BurstHeld, !offering_q || (burst_valid_o && burst_o == offered_q))
  `RULE(BurstIsLine,
        !burst_valid_o || (within_16_beats(burst_o, BusBytes) && burst_o.bytes_last == 127 &&
                           burst_o.address[6:0] == '0 && burst_o.chip[6:0] == '0))
  `RULE(ReadsOnlyTables,
        !burst_valid_o || (burst_tag[15] ? burst_o.address[PhysicalBits-1:PageShift] == root_q
                                         : burst_tag != leaf_tag || (table_entry_q.read && reads_leaf)))

  `LEMMA(BurstForEmptyLine,
         !burst_valid_o || (dut.present_q[burst_line] && !dut.filled_q[burst_line] &&
                            !pending_q[burst_line] && (burst_tag != table_tag || reads_table)))

  // A line with one of the page's tags holds the page's entry, once that beat has arrived.
  logic [Lines-1:0] table_lines, leaf_lines;

  for (genvar i = 0; i < Lines; i++) begin : g_line
    logic is_table, is_leaf;
    index_t index;

    assign is_table = dut.present_q[i] && dut.tags_q[i] == table_tag;
    assign is_leaf = dut.present_q[i] && dut.tags_q[i] == leaf_tag;
    assign index = is_leaf ? leaf_index : table_index;
    assign {table_lines[i], leaf_lines[i]} = {is_table, is_leaf};

    `LEMMA(LeafOfValidTable, !is_leaf || table_entry_q.read)
    `LEMMA(Pending,
           !pending_q[i] || (dut.present_q[i] && !dut.filled_q[i] &&
                             (!is_table || from_table_q[i]) && (!is_leaf || from_leaf_q[i])))
    `LEMMA(Contents,
           !((is_table || is_leaf) &&
             (dut.filled_q[i] || (pending_q[i] && beats_q[i] > beat_of(index)))) ||
               stored_q[is_leaf][i])
  end

  `LEMMA(Filling,
         !dut.filling_q || (pending_q[dut.fill_row_q[10:7]] &&
                            beats_q[dut.fill_row_q[10:7]] > beat_t'(dut.fill_row_q)))
  `LEMMA(OneTableLine, (table_lines & (table_lines - 1'b1)) == '0)
  `LEMMA(OneLeafLine, (leaf_lines & (leaf_lines - 1'b1)) == '0)

  // The lookup under way. Yosys cannot take the states' names from the module.
  localparam logic [2:0] Choose = 0, Read = 2, Select = 3, Decide = 4;

  logic matched, selecting, deciding, ours;
  pte_word_t entry;

  assign selecting = dut.state_q == Select;
  assign deciding = dut.state_q == Decide;
  assign matched = dut.state_q == Read || selecting || deciding;
  assign ours = dut.found && dut.page_q[19:10] == page_q[19:10] &&
                (!dut.leaf_q || dut.page_q[9:0] == page_q[9:0]);
  assign entry = dut.leaf_q ? leaf_entry_q : table_entry_q;

  `LEMMA(ForAClient,
         dut.state_q == Choose || dut.prefetching_q ||
             (asking_q[dut.client_q] && asked_q[dut.client_q] == dut.page_q))
  `LEMMA(GrantsBetweenLookups, grant_o == '0 || dut.state_q == Choose)
  `LEMMA(MatchedLeaf,
         !(matched && dut.leaf_tag == leaf_tag) ||
             (dut.leaf_q ? leaf_lines[dut.line] : leaf_lines == '0))
  `LEMMA(MatchedTable,
         !(matched && dut.table_tag == table_tag && !dut.leaf_q) ||
             (dut.found ? table_lines[dut.line] : table_lines == '0))
  `LEMMA(MayFetch,
         !(deciding && dut.may_fetch_q) ||
             (!burst_valid_o && (!dut.present_q[dut.victim_q] || dut.filled_q[dut.victim_q])))
  `LEMMA(Selected, !(selecting && ours) || read_back_q[dut.leaf_q])
  `LEMMA(Decided, !(deciding && ours) || dut.entry_q == entry || dut.entry_q == '0)
  `LEMMA(DecidedOnRoot, !(deciding && !dut.found) || dut.entry_q.page == root_q)
endmodule
