int jumps(int n) {
    break; // error: not in a loop or switch
    case 1: // error: not in a switch
    switch (n) {
    case 1 ... 5: continue; // error: not in a loop
    case 3: // error: duplicate case value 3
    case n: // error: must be an integer constant expression
    default:
    default:; // error: only one default
    }
    goto finsh; // error: did you mean 'finish'?
    goto inside; // error: into a statement expression
    n = ({ inside: 1; });
    goto finish; // error: into the scope of a variable length array
    int table[n];
finish:
finish: // error: redefinition of label
    return table[0];
}
