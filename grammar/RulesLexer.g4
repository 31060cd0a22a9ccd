// The words and symbols of a .rules file.
//
// The lexer reads bytes, so that its positions are offsets into the file: every byte outside ASCII arrives as U+007F.
// src/lang/tokens.cpp then applies the two rules that depend on neighbouring tokens: which line breaks end a
// statement, and where `let`, `shared`, `each` and `same` are ordinary names.
lexer grammar RulesLexer;

// Reserved everywhere.
AND: 'and';
OR: 'or';
NOT: 'not';
IN: 'in';
IF: 'if';
ELSE: 'else';
FOR: 'for';
WHERE: 'where';

// Keywords only in front of what they apply to.
LET: 'let';
SHARED: 'shared';
EACH: 'each';
SAME: 'same';

// Keywords only at the start of an item.
IMPORT: 'import';
DOMAIN_: 'domain'; // <math.h> may define DOMAIN.
PARAM: 'param';
OPS: 'ops';
PATTERN: 'pattern';
DEF: 'def';
EXTERN: 'extern';
OP: 'op';
PHASE: 'phase';
RULE: 'rule';
TARGET: 'target';
TEST: 'test';

// Keywords only in their place.
VERSION: 'version';
LIKE: 'like';
CONST: 'const';
PRIORITY: 'priority';
ELEMENT_TYPE: 'bool' | 'string' | 'float' | 'double' | ('u'? 'int' | 'b'? 'float' | 'complex') [0-9] [0-9a-z]*;

NAME: [A-Za-z_] [A-Za-z0-9_]*;
NUMBER: (DIGITS ('.' DIGITS?)? | '.' DIGITS) ([eE] [+-]? DIGITS)?;
TEXT: '"""' .*? '"""';
STRING: '"' (~["\\\n] | '\\' ~'\n')* '"' | '\'' (~['\\\n] | '\\' ~'\n')* '\'';

OPEN_PAREN: '(';
CLOSE_PAREN: ')';
OPEN_BRACKET: '[';
CLOSE_BRACKET: ']';
OPEN_BRACE: '{';
CLOSE_BRACE: '}';
BECOMES: '=>';
GIVES: '->';
ASSIGN: '=';
COMMA: ',';
COLON: ':';
DOT: '.';
BAR: '|';
QUESTION: '?';
TILDE: '~';
PLUS: '+';
MINUS: '-';
STAR: '*';
SLASH: '/';
FLOOR_DIVIDE: '//';
PERCENT: '%';
POWER: '**';
FALLBACK: '??';
EQUAL: '==';
NOT_EQUAL: '!=';
LESS: '<';
LESS_EQUAL: '<=';
GREATER: '>';
GREATER_EQUAL: '>=';

END: [;\n];
COMMENT: '#' ~'\n'* -> channel(HIDDEN);
SPACE: [ \t\f]+ -> skip;

// No rule of the parser accepts these, so it reports them in their place.
UNCLOSED_TEXT: '"""';
STRAY: '\u007F'+ | .;

fragment DIGITS: [0-9] ('_'? [0-9])*;
