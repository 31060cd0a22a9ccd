// The syntax of a .rules file. docs/language.md gives its meaning.
//
// Every decision is made within two tokens, or at the `=` after a list of names, so SLL prediction is exact.
// The grammar accepts somewhat more than the language, where the checker can give the better message.
parser grammar RulesParser;

options {
  tokenVocab = RulesLexer;
}

file: (items += item | END)* EOF;

item
  : importItem
  | domainItem
  | paramItem
  | opsItem
  | patternItem
  | functionItem
  | operatorItem
  | phaseItem
  | ruleItem
  | targetItem
  | testItem
  ;

importItem: 'import' path = STRING END;
domainItem: 'domain' id = name '=' domain = STRING 'version' version = NUMBER END;
paramItem: 'param' id = name '=' value = expression END;
opsItem: 'ops' id = name '=' members += qualifiedName ('|' members += qualifiedName)* END;

patternItem
  : 'pattern' id = name signature = parameters (
      '=' value = pattern ('where' condition = expression)? END
      | '{' lines += line (END lines += line)* ('where' condition = expression)? '}'
    )
  ;

functionItem
  : 'def' id = name signature = parameters '=' body = expression END
  | 'extern' id = name signature = parameters END
  ;
parameters: '(' (names += name (',' names += name)* ','?)? ')';

operatorItem
  : 'op' id = qualifiedName '(' (formals += formal (',' formals += formal)* ','?)? ')'
    '->' results += result (',' results += result)* END
  ;
formal: mark = '*' id = name | id = name (mark = '?' | ':' kind = name ('=' value = expression)?)?;
result: 'like' input = name | function = NAME '(' dtype = expression (',' shape = expression)? ')';

phaseItem: 'phase' id = name members = phaseBody '}';
phaseBody: '{' (items += item | END)*;

ruleItem
  : 'rule' id = name modifiers += modifier* '{'
      lines += line (END lines += line)* ('where' condition = expression)?
      '=>' statements += statement (END statements += statement)*
    '}'
  ;
// The names are `ordered`, `anywhere`, `once`, `approximate` and `outline`.
modifier: word = NAME | word = 'priority' minus = '-'? level = NUMBER;

targetItem: 'target' id = name '{' (entries += entry (END entries += entry)*)? '}';
entry: supported = line ('where' condition = expression)?;

// The names are operators, or one of `unchanged` and `nothing`.
testItem
  : 'test' id = name ('for' only += name (',' only += name)*)? '{'
      model = TEXT '=>' (expected = TEXT | remaining += qualifiedName (',' remaining += qualifiedName)* ','?)
    '}'
  ;

// Patterns

line: (names = targets '=')? each = 'each'? value = pattern;
targets: items += target (',' items += target)*;
target: star = '*'? id = name;

pattern: choices += choice ('|' choices += choice)*;
choice
  : mark = ('shared' | 'same')? approximately = '~'? minus = '-'? head = patternAtom
    (repeat = ('?' | '*')? open = '(' inputs = patternItems? close = ')')?
    optional = '?'? (':' annotation = type)?
  ;
patternAtom
  : id = qualifiedName
  | literal = (NUMBER | STRING)
  | list = patternList
  | '(' inner = pattern ('where' condition = expression)? ')'
  ;
patternList: '[' contents = patternItems? ']';
patternItems: items += patternArgument (',' items += patternArgument)* ','?;
patternArgument: (keyword = name '=' | star = ('*' | '**'))? value = pattern;
type: constant = 'const'? (dtypes += (ELEMENT_TYPE | NAME) ('|' dtypes += ELEMENT_TYPE)*)? shape = patternList?;

// Replacements and conditions

statement: (let = 'let'? names = targets '=')? values += expression (',' values += expression)*;

expression: value = operation ('if' condition = operation 'else' otherwise = expression)?;

// From the tightest to the loosest.
operation
  : leaf = atom
  | left = operation op = '(' contents = arguments? ')'
  | left = operation op = '[' index = subscript ']'
  | <assoc = right> left = operation op = '**' right = operation
  | op = ('-' | '+') right = operation
  | left = operation op = ('*' | '/' | '//' | '%') right = operation
  | left = operation op = ('+' | '-') right = operation
  | left = operation op = '??' right = operation
  | left = operation (op = ('==' | '!=' | '<' | '<=' | '>' | '>=' | 'in') | negated = 'not' op = 'in') right = operation
  | op = 'not' right = operation
  | left = operation op = 'and' right = operation
  | left = operation op = 'or' right = operation
  ;
atom
  : id = qualifiedName
  | literal = (NUMBER | STRING)
  | open = '[' contents = arguments? ']'
  | open = '(' contents = arguments ')'
  ;
arguments: items += argument (loop = comprehension | (',' items += argument)* comma = ','?);
argument: (keyword = name '=' | star = ('*' | '**'))? value = expression;
comprehension: 'for' (names = targets | '(' names = targets ')') 'in' list = operation ('if' condition = operation)?;
subscript: from = expression? (colon = ':' to = expression? (':' step = expression?)?)?;

qualifiedName: first = name ('.' second = name)?;
name
  : NAME | ELEMENT_TYPE
  | 'import' | 'domain' | 'param' | 'ops' | 'pattern' | 'def' | 'extern' | 'op' | 'phase' | 'rule' | 'target' | 'test'
  | 'version' | 'like' | 'const' | 'priority'
  ;
